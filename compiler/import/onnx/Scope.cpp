#include "compiler/import/onnx/Scope.h"

#include "runtime/support/Text.h"

namespace tcc::onnx {

Scope::Scope(ImportState &state) : Scope(state, state.model.proto.graph, nullptr, nullptr, 0) {
  for (const TensorProto &tensor : graph.initializers)
    if (findType(tensor.type))
      initializers[tensor.name] = [&] { return state.g.weight(tensor.name); };
}

Scope::Scope(ImportState &state, const GraphProto &graph, Scope *outer, const Call *call, int depth)
    : state(state), graph(graph), outer(outer), call(call), depth(depth) {
  require(depth <= maxNesting,
          "subgraphs and calls are nested more than " + llvm::Twine(maxNesting) + " deep");
  auto declare = [&](Name name, const auto &tensor) {
    initializers[name] = [&] { return state.g.literal(state.model.tensors.load(tensor)); };
  };
  for (const TensorProto &tensor : graph.initializers)
    declare(tensor.name, tensor);
  for (const SparseTensorProto &tensor : graph.sparseInitializers)
    declare(tensor.values.name, tensor);
}

Operand Scope::lookUp(Name name) {
  if (name.empty())
    return {};
  if (auto found = values.find(name); found != values.end())
    return found->second;
  if (auto found = initializers.find(name); found != initializers.end())
    return values[name] = {found->second()};
  if (outer)
    return outer->lookUp(name);
  throw Error("the tensor " + quote(name) +
              " is not an input, an initializer or the result of a node; export the model again");
}

void Scope::build(const NodeProto &proto) {
  countNode();
  std::string op = proto.qualifiedOp(), layer = (call ? call->prefix : "") + layerName(proto);
  Model::Definition definition = state.model.define(proto, call ? &call->function : nullptr);
  Operands results;
  state.g.inLayer(layer, op, [&] {
    if (const FunctionProto *function = definition.function) {
      Call inner{*function, attributesOf(proto), layer + "/"};
      llvm::append_range(inner.attributes, function->defaults);
      Operands inputs = inputsOf(proto);
      // A call may leave out the last inputs and outputs.
      inputs.resize(std::max(inputs.size(), function->body.inputs.size()));
      results = Scope(state, function->body, nullptr, &inner, depth + 1).run(inputs);
      require(results.size() >= proto.outputs.size(),
              "the function has only " + countOf(results.size(), "output"));
      return;
    }
    if (!definition.handler) {
      state.survey.noteUnsupported();
      throw Error("this op is not supported");
    }
    Node node(state.g, *this, definition.opset, inputsOf(proto), attributesOf(proto),
              proto.outputs);
    if (Value result = (*definition.handler)(node))
      node.setResult(result);
    results = node.finish();
  });
  for (auto [name, result] : llvm::zip(proto.outputs, results))
    bind(name, result);
}

Value Scope::loadTensor(const AttributeProto &attribute) {
  TensorLoader &tensors = state.model.tensors;
  bool isSparse = attribute.kind == AttributeProto::Kind::SparseTensor;
  return state.g.literal(isSparse ? tensors.load(*attribute.sparseTensor)
                                  : tensors.load(*attribute.tensor));
}

Operands Scope::runSubgraph(const GraphProto &subgraph, const Operands &inputs) {
  // A run counts too, or a loop with an empty body would never reach the limit.
  countNode();
  return Scope(state, subgraph, this, call, depth + 1).run(inputs);
}

Operands Scope::run(const Operands &inputs) {
  require(inputs.size() == graph.inputs.size(), "its body takes " +
                                                    countOf(graph.inputs.size(), "input") +
                                                    ", not " + llvm::Twine(inputs.size()));
  for (auto [declared, input] : llvm::zip(graph.inputs, inputs))
    bind(declared.name, input);
  for (const NodeProto *node : state.model.nodesOf(graph))
    build(*node);
  Operands results;
  for (const ValueInfoProto &output : graph.outputs)
    results.push_back(lookUp(output.name));
  return results;
}

std::vector<AttributeProto> Scope::attributesOf(const NodeProto &node) const {
  std::vector<AttributeProto> attributes;
  for (const AttributeProto &attribute : node.attributes) {
    if (attribute.reference.empty()) {
      attributes.push_back(attribute);
      continue;
    }
    require(call != nullptr,
            "the attribute " + quote(attribute.name) + " is a reference outside any function");
    auto given = llvm::find_if(call->attributes, [&](const AttributeProto &candidate) {
      return candidate.name == attribute.reference;
    });
    if (given != call->attributes.end())
      attributes.emplace_back(*given).name = attribute.name;
  }
  return attributes;
}

Operands Scope::inputsOf(const NodeProto &node) {
  Operands inputs;
  for (Name name : node.inputs)
    inputs.push_back(lookUp(name));
  return inputs;
}

void Scope::countNode() {
  require(++state.expandedNodes <= maxExpandedNodes, "the model has more than " +
                                                         llvm::Twine(maxExpandedNodes) +
                                                         " nodes once its loops are unrolled");
}

} // namespace tcc::onnx
