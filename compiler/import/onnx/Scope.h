#pragma once

#include "compiler/import/onnx/Model.h"
#include "compiler/import/onnx/StandIns.h"

#include "llvm/ADT/SmallPtrSet.h"

namespace tcc::onnx {

/// What all the scopes of one import share.
struct ImportState {
  Model &model;
  GraphBuilder &g;
  StandIns standIns{g};
  int64_t expandedNodes = 0;
  /// The nodes that have failed, or have been built on guesses.
  int64_t doubtfulNodes = 0;
  /// The nodes of ops that we lack, with their layers. A loop meets each again and again.
  std::set<std::pair<const NodeProto *, std::string>> unsupported;
};

/// Thrown past every node once there are more than `maxExpandedNodes`.
struct TooManyNodes {};

/// The named values of one run of a graph: the model's own, a subgraph, or a function's body.
class Scope final : public Surroundings {
public:
  /// The model's own graph, whose initializers are declared weights.
  explicit Scope(ImportState &state);

  void bind(Name name, Operand operand) { values[name] = std::move(operand); }
  /// Nothing for an empty name. Throws for an unknown one.
  Operand lookUp(Name name);
  /// Notes what keeps the node from being built, and then binds stand-ins.
  void build(const NodeProto &node);

  Value loadTensor(const AttributeProto &attribute) override;
  Operands runSubgraph(const GraphProto &graph, const Operands &inputs) override;
  bool tryOut(llvm::function_ref<void()> build) override;

private:
  /// A call of one of the model's functions.
  struct Call {
    const FunctionProto &function;
    std::vector<AttributeProto> attributes;
    std::string prefix;
  };

  /// The node that is being built.
  struct Attempt {
    std::string layer, op;
    bool usesGuesses = false;
    llvm::SmallPtrSet<const GraphProto *, 2> enteredGraphs;
  };

  /// `outer` is the scope whose values this one sees, if any.
  Scope(ImportState &state, const GraphProto &graph, Scope *outer, const Call *call, int depth);

  Operands run(const Operands &inputs);
  Operands compute(const NodeProto &node, const Model::Definition &definition, Operands inputs);
  /// Runs a graph that is a part of the present node.
  Operands runInside(Scope inner, const Operands &inputs);
  /// Looks for problems in the subgraphs that a node did not get to.
  void exploreSubgraphs(const NodeProto &node);
  /// The node's attributes, with those that refer to the call's replaced or dropped.
  std::vector<AttributeProto> attributesOf(const NodeProto &node) const;
  Operands inputsOf(const NodeProto &node);
  /// Nothing unless the name is that of a 4-bit initializer.
  Operand lookUpFourBits(Name name);
  void countNode();

  ImportState &state;
  const GraphProto &graph;
  Scope *outer;
  const Call *call;
  int depth;
  /// Whether the node around this graph uses guesses, so that all in it may.
  bool restsOnGuesses = false;
  Attempt current;
  std::unordered_map<Name, Operand> values;
  /// Initializers, which are loaded when they are first used.
  std::unordered_map<Name, std::function<Value()>> initializers;
  std::unordered_map<Name, const TensorProto *> fourBitInitializers;
};

} // namespace tcc::onnx
