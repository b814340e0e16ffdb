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
  for (const TensorProto &tensor : graph.initializers) {
    declare(tensor.name, tensor);
    if (hasFourBits(tensor.type))
      fourBitInitializers[tensor.name] = &tensor;
  }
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
  current = {(call ? call->prefix : "") + layerName(proto), proto.qualifiedOp(), restsOnGuesses};
  Model::Definition definition = state.model.define(proto, call ? &call->function : nullptr);
  Operands inputs = inputsOf(proto), results;
  bool isBuilt = definition.function || definition.handler;
  if (!isBuilt) {
    if (state.unsupported.emplace(&proto, current.layer).second)
      state.g.problems.noteUnsupported(current.op, current.layer);
  } else if (std::optional<Refusal> refusal = state.g.attempt(
                 current.layer, [&] { results = compute(proto, definition, inputs); })) {
    if (refusal->counts(current.usesGuesses))
      state.g.problems.note(current.layer, current.op, refusal->cause);
    isBuilt = false;
  }

  if (!isBuilt || current.usesGuesses) {
    ++state.doubtfulNodes;
    exploreSubgraphs(proto);
    results.resize(proto.outputs.size());
    for (auto [name, result] : llvm::zip(proto.outputs, results))
      result = state.standIns.ofResult(graph, name, proto, inputs, result);
  }
  for (auto [name, result] : llvm::zip(proto.outputs, results))
    bind(name, result);
}

Operands Scope::compute(const NodeProto &proto, const Model::Definition &definition,
                        Operands inputs) {
  if (const FunctionProto *function = definition.function) {
    Call inner{*function, attributesOf(proto), current.layer + "/"};
    llvm::append_range(inner.attributes, function->defaults);
    // A call may leave out the last inputs and outputs.
    inputs.resize(std::max(inputs.size(), function->body.inputs.size()));
    Operands results = runInside({state, function->body, nullptr, &inner, depth + 1}, inputs);
    require(results.size() >= proto.outputs.size(),
            "the function has only " + countedNoun(results.size(), "output"));
    return results;
  }
  Node node(state.g, *this, definition.opset, std::move(inputs), attributesOf(proto),
            proto.outputs);
  if (Value result = (*definition.handler)(node))
    node.setResult(result);
  return node.finish();
}

void Scope::exploreSubgraphs(const NodeProto &proto) {
  for (const AttributeProto &attribute : proto.attributes) {
    if (!attribute.graph || current.enteredGraphs.contains(attribute.graph.get()))
      continue;
    Operands inputs;
    for (const ValueInfoProto &input : attribute.graph->inputs) {
      // An unrolled loop knows its count and its condition, the first two.
      bool isKnown = proto.op == "Loop" && inputs.size() < 2;
      inputs.push_back(state.standIns.ofInput(input, /*dependsOnData=*/!isKnown));
    }
    current.usesGuesses = false;
    if (auto refusal = state.g.attempt("", [&] { runSubgraph(*attribute.graph, inputs); }))
      state.g.problems.note(current.layer, current.op, refusal->cause);
  }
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
  // A loop on guesses might never end, and has shown its problems in its first round.
  require(current.enteredGraphs.insert(&subgraph).second || !current.usesGuesses,
          "its body has problems");
  return runInside({state, subgraph, this, call, depth + 1}, inputs);
}

bool Scope::tryOut(llvm::function_ref<void()> build) {
  GraphBuilder &g = state.g;
  auto now = std::tie(g.problems, g.wishes, state.doubtfulNodes, state.unsupported, current);
  std::tuple before = std::apply([](const auto &...parts) { return std::tuple(parts...); }, now);
  if (!g.attempt(current.layer, build) && state.doubtfulNodes == std::get<int64_t>(before))
    return true;
  now = before;
  return false;
}

Operands Scope::runInside(Scope inner, const Operands &inputs) {
  inner.restsOnGuesses = restsOnGuesses || (current.usesGuesses && !inputs.empty());
  int64_t doubtfulBefore = state.doubtfulNodes;
  Operands results = inner.run(inputs);
  current.usesGuesses |= state.doubtfulNodes != doubtfulBefore;
  return results;
}

Operands Scope::run(const Operands &inputs) {
  require(inputs.size() == graph.inputs.size(), "its body takes " +
                                                    countedNoun(graph.inputs.size(), "input") +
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

Operand Scope::lookUpFourBits(Name name) {
  if (auto found = fourBitInitializers.find(name); found != fourBitInitializers.end())
    return {.tensor = state.g.literal(state.model.tensors.loadFourBits(*found->second)),
            .hasFourBits = true};
  return outer && !values.contains(name) && !initializers.contains(name)
             ? outer->lookUpFourBits(name)
             : Operand();
}

Operands Scope::inputsOf(const NodeProto &node) {
  // Any other op would take them for bytes, which have another range.
  bool takesFourBits = node.op == "DequantizeLinear" || node.op == "GatherBlockQuantized";
  Operands inputs;
  for (Name name : node.inputs) {
    Operand &input = inputs.emplace_back();
    auto find = [&] {
      if (!takesFourBits || !(input = lookUpFourBits(name)))
        input = lookUp(name);
    };
    if (auto refusal = state.g.attempt(current.layer, find)) {
      state.g.problems.note(current.layer, current.op, refusal->cause);
      input = state.standIns.ofInput({}, /*dependsOnData=*/false);
    }
    current.usesGuesses |= input.isGuess;
  }
  return inputs;
}

void Scope::countNode() {
  if (++state.expandedNodes > maxExpandedNodes)
    throw TooManyNodes();
}

} // namespace tcc::onnx
