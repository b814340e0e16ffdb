#pragma once

#include "dialect/Types.h"
#include "runtime/support/Json.h"

#include "llvm/ADT/StringMap.h"

/// Views of the JSON that torch.export.save writes. They point into the parsed text.
namespace tcc::pt2 {

/// An object with one member, whose key says what kind of thing it is: {"as_int": 3}.
struct Tagged {
  explicit Tagged(const Json &object);
  bool isList() const { return value.isArray() && tag != "as_none"; }

  llvm::StringRef tag;
  const Json &value;
};

/// Calls `visit` with the name of each tensor or number that an argument refers to.
void forEachName(const Json &argument, llvm::function_ref<void(const std::string &)> visit);

struct RecordedExtent {
  /// For a symbolic extent, the value in the example that was exported, or -1 if it has none.
  int64_t value = -1;
  /// The formula of a symbolic extent.
  std::string formula;

  bool isStatic() const { return formula.empty(); }
};

/// Throws for a type that we cannot hold.
DType decodeType(int64_t code);

/// What PyTorch recorded about a tensor.
struct TensorMeta {
  explicit TensorMeta(const Json &meta);

  DType dtype() const { return decodeType(typeCode); }
  /// Whether `shape` agrees with every static extent, or can be assumed to.
  bool allows(const Sizes &shape) const;
  /// The dimensions from outermost to innermost in memory, or nothing if that is not known.
  Shape order() const;
  /// "Nx3x224x224".
  std::string format() const;

  int64_t typeCode;
  std::vector<RecordedExtent> sizes, strides;
};

/// One call of one of the user's modules.
struct ModuleCall {
  /// Tells the calls of one module apart.
  std::string key;
  std::string path;

  bool operator==(const ModuleCall &) const = default;
};

struct Node {
  explicit Node(const Json &node);

  /// "aten.conv2d", without "torch.ops." and the overload; "_operator.mul".
  std::string op;
  const Json::Array *inputs, *outputs;
  /// From the outermost module in. Empty for a node that export itself put in.
  std::vector<ModuleCall> calls;
  /// The innermost module's path, or the node's own name if the top module computes it.
  std::string layer;
};

struct Graph {
  explicit Graph(const Json &graph);

  std::optional<TensorMeta> findMeta(llvm::StringRef name) const;
  /// The position of the last node that reads `name`: -1 if none does, and the number of nodes if
  /// the graph returns it.
  int64_t lastUse(llvm::StringRef name) const;

  const Json::Array *inputs, *outputs;
  std::vector<Node> nodes;

private:
  llvm::StringMap<const Json *> metas;
  llvm::StringMap<int64_t> lastUses;
};

} // namespace tcc::pt2
