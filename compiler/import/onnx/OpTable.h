#pragma once

#include "compiler/import/onnx/Node.h"

#include <functional>
#include <map>

namespace tcc::onnx {

inline constexpr int64_t oldestOpset = 7;
inline constexpr int64_t newestOpset = 29;

/// The handler of each op, by its qualified name and the opset from which it applies.
class OpTable {
public:
  /// Returns the first output, for `Node::setResult`, or null if it has set the outputs itself.
  using Handler = std::function<Value(Node &)>;

  static const OpTable &get();

  void add(const std::string &op, Handler handler) { add(op, 0, std::move(handler)); }
  void add(const std::string &op, int64_t sinceOpset, Handler handler);
  /// Null if there is none.
  const Handler *find(const std::string &op, int64_t opset) const;

  std::map<std::string, std::vector<std::string>> namesByFamily() const;

private:
  OpTable();

  struct Entry {
    std::string family;
    std::map<int64_t, Handler> handlers;
  };
  std::map<std::string, Entry> entries;
  std::string currentFamily;
};

// One for each file in ops/.
void addActivationOps(OpTable &ops);
void addArithmeticOps(OpTable &ops);
void addAttentionOps(OpTable &ops);
void addBlockOps(OpTable &ops);
void addConstantOps(OpTable &ops);
void addControlOps(OpTable &ops);
void addContribOps(OpTable &ops);
void addDetectionOps(OpTable &ops);
void addIndexOps(OpTable &ops);
void addProductOps(OpTable &ops);
void addLossOps(OpTable &ops);
void addNormOps(OpTable &ops);
void addQuantizationOps(OpTable &ops);
void addRandomOps(OpTable &ops);
void addRecurrentOps(OpTable &ops);
void addReduceOps(OpTable &ops);
void addResamplingOps(OpTable &ops);
void addRotaryOps(OpTable &ops);
void addSelectionOps(OpTable &ops);
void addSequenceOps(OpTable &ops);
void addShapeOps(OpTable &ops);
void addSignalOps(OpTable &ops);
void addSliceOps(OpTable &ops);
void addWindowOps(OpTable &ops);

} // namespace tcc::onnx
