#pragma once

#include "compiler/import/onnx/Survey.h"

namespace tcc::onnx {

/// What all the scopes of one import share.
struct ImportState {
  Model &model;
  GraphBuilder &g;
  const Survey &survey;
  int64_t expandedNodes = 0;
};

/// The named values of one run of a graph: the model's own, a subgraph, or a function's body.
class Scope final : public Surroundings {
public:
  /// The model's own graph, whose initializers are declared weights.
  explicit Scope(ImportState &state);

  void bind(Name name, Operand operand) { values[name] = std::move(operand); }
  /// Nothing for an empty name. Throws for an unknown one.
  Operand lookUp(Name name);
  void build(const NodeProto &node);

  Value loadTensor(const AttributeProto &attribute) override;
  Operands runSubgraph(const GraphProto &graph, const Operands &inputs) override;

private:
  /// A call of one of the model's functions.
  struct Call {
    const FunctionProto &function;
    std::vector<AttributeProto> attributes;
    std::string prefix;
  };

  /// `outer` is the scope whose values this one sees, if any.
  Scope(ImportState &state, const GraphProto &graph, Scope *outer, const Call *call, int depth);

  Operands run(const Operands &inputs);
  /// The node's attributes, with those that refer to the call's replaced or dropped.
  std::vector<AttributeProto> attributesOf(const NodeProto &node) const;
  Operands inputsOf(const NodeProto &node);
  void countNode();

  ImportState &state;
  const GraphProto &graph;
  Scope *outer;
  const Call *call;
  int depth;
  std::unordered_map<Name, Operand> values;
  /// Initializers, which are loaded when they are first used.
  std::unordered_map<Name, std::function<Value()>> initializers;
};

} // namespace tcc::onnx
