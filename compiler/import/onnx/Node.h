#pragma once

#include "compiler/import/compose/Math.h"
#include "runtime/io/onnx/Proto.h"

namespace tcc::onnx {

using compose::Expr;
using mlir::Value;
using Sequence = std::vector<Value>;

/// What flows along an edge of the graph: a tensor in its own type, a sequence of them, or nothing.
struct Operand {
  Value tensor;
  std::shared_ptr<const Sequence> sequence;
  /// Whether it stands in for a value whose shape or elements a problem has left unknown.
  bool isGuess = false;
  /// Whether its bytes were int4 or uint4 in the file.
  bool hasFourBits = false;

  explicit operator bool() const { return tensor || sequence; }
  static Operand of(Sequence tensors) {
    return {{}, std::make_shared<const Sequence>(std::move(tensors))};
  }
};
using Operands = std::vector<Operand>;

/// What a node needs from the graph around it.
class Surroundings {
public:
  virtual ~Surroundings() = default;
  virtual Value loadTensor(const AttributeProto &attribute) = 0;
  /// Builds a graph that an attribute holds, and returns its outputs.
  virtual Operands runSubgraph(const GraphProto &graph, const Operands &inputs) = 0;
  /// Returns whether `build` meets no problem. If it does, that is forgotten.
  virtual bool tryOut(llvm::function_ref<void()> build) = 0;
};

/// One node, as its handler sees it. The node remembers what the handler asks for, and `finish`
/// refuses any input, attribute or output that was passed over, so that none is silently ignored.
class Node {
public:
  Node(GraphBuilder &g, Surroundings &surroundings, int64_t opset, Operands inputs,
       std::vector<AttributeProto> attributes, llvm::ArrayRef<Name> outputNames);

  GraphBuilder &g;
  Surroundings &surroundings;
  const int64_t opset;

  size_t inputCount() const { return operands.size(); }
  bool has(size_t i) const { return i < operands.size() && operands[i]; }
  /// May be nothing.
  Operand operand(size_t i);
  /// A tensor in its own type.
  Value stored(size_t i);
  /// A tensor in the type that arithmetic is done in.
  Value input(size_t i) { return g.widen(stored(i)); }
  Value optionalInput(size_t i) { return has(i) ? input(i) : Value(); }
  Value inputOfRank(size_t i, int64_t least, int64_t most = maxRank);
  llvm::SmallVector<Value> inputs();
  Expr expr(size_t i) { return {g, input(i)}; }
  Expr floatExpr(size_t i);
  const Sequence &sequence(size_t i);

  /// Inputs that must be known while compiling. `what` is for the error: "the shape".
  Shape knownInts(size_t i, llvm::StringRef what);
  int64_t knownInt(size_t i, llvm::StringRef what);
  /// The same where they may be computed from run-time extents, or from the data.
  Sizes sizes(size_t i, llvm::StringRef what);
  Extent extent(size_t i, llvm::StringRef what);
  std::vector<double> knownReals(size_t i, llvm::StringRef what);
  double knownReal(size_t i, llvm::StringRef what);
  /// A list that was the attribute `name` until it became input `i` in opset `since`.
  std::optional<Shape> movedInts(Name name, size_t i, int64_t since);
  /// These may be negative.
  std::optional<Sizes> movedSizes(Name name, size_t i, int64_t since);
  /// Whether input `i` is there, and its integers depend on the data.
  bool isFromData(size_t i) { return has(i) && !g.tryEvaluateExtents(input(i)); }
  void replaceInput(size_t i, Value tensor) { operands[i] = {tensor}; }

  /// Attributes. Those without a default are required.
  bool hasAttribute(Name name) const;
  const AttributeProto &attribute(Name name, AttributeProto::Kind kind);
  int64_t integer(Name name, std::optional<int64_t> otherwise = {});
  bool flag(Name name, bool otherwise = false) { return integer(name, otherwise) != 0; }
  double real(Name name, std::optional<double> otherwise = {});
  Name text(Name name, std::optional<Name> otherwise = {});
  Shape ints(Name name, std::optional<Shape> otherwise = {});
  std::vector<double> reals(Name name);
  const GraphProto &graph(Name name);
  /// A dimension of a tensor of the given rank, which may count from the end.
  int64_t axis(int64_t rank, std::optional<int64_t> otherwise = {}, Name name = "axis");
  /// What the text of an attribute stands for. The first option is the default.
  template <typename T>
  T choice(Name name, std::initializer_list<std::pair<Name, T>> options) {
    llvm::SmallVector<Name> texts(llvm::make_first_range(options));
    return options.begin()[choose(name, texts)].second;
  }
  size_t choose(Name name, llvm::ArrayRef<Name> options);
  /// For an attribute that has no bearing on our result.
  void ignore(Name name);

  size_t outputCount() const { return outputNames.size(); }
  bool wants(size_t i) const { return i < outputNames.size() && !outputNames[i].empty(); }
  /// Sets an output that was computed in the type of `input(0)` back to that of `stored(0)`. Any
  /// other type stays.
  void setResult(Value value, size_t i = 0);
  void setResultAs(DType dtype, Value value, size_t i = 0);
  void setOutput(size_t i, Operand operand);

  Operands finish();

private:
  Operands operands;
  std::vector<AttributeProto> attributes;
  llvm::ArrayRef<Name> outputNames;
  std::vector<std::optional<Operand>> outputs;
  std::vector<bool> operandUsed, attributeUsed;
};

/// A dimension that may count from the end. Unlike in PyTorch, a scalar has none.
int64_t wrapAxis(int64_t axis, int64_t rank);
/// Several, in their order. None may be repeated.
Shape wrapAxes(Dims axes, int64_t rank);

/// Throws unless the list that is called `name` has `count` entries.
void requireLength(Name name, size_t length, size_t count);

} // namespace tcc::onnx
