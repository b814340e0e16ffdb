#include "compiler/import/Importers.h"
#include "compiler/import/onnx/DecoderInputs.h"
#include "compiler/import/onnx/Scope.h"
#include "compiler/import/onnx/Survey.h"
#include "runtime/support/Text.h"
#include "llvm/ADT/StringExtras.h"

#include <unordered_set>

namespace tcc {
namespace onnx {
namespace {

/// The initializers that are not trained, as their uses show.
std::unordered_map<Name, WeightKind> findUntrained(const GraphProto &graph) {
  std::unordered_map<Name, WeightKind> kinds;
  for (const NodeProto &node : graph.nodes) {
    std::string op = node.qualifiedOp();
    bool takesSettings = llvm::is_contained({"Resize", "Upsample", "Clip", "Pad", "Dropout"}, op);
    for (auto [position, input] : llvm::enumerate(node.inputs))
      if (op == "BatchNormalization" ? position >= 3 : takesSettings && position >= 1)
        kinds[input] = takesSettings ? WeightKind::Constant : WeightKind::Buffer;
  }
  return kinds;
}

void declareWeights(Model &model, GraphBuilder &g) {
  std::vector<DeclaredWeight> weights;
  std::unordered_set<Name> names;
  for (const TensorProto &tensor : model.proto.graph.initializers) {
    require(names.insert(tensor.name).second, "two initializers are called " + quote(tensor.name));
    // One of a type that we lack is an error only if it is used.
    if (std::optional<DType> dtype = findType(tensor.type))
      weights.push_back({.name = std::string(tensor.name),
                         .dtype = *dtype,
                         .shape = Shape(Dims(tensor.dims)),
                         .load = [&] { return model.tensors.load(tensor); },
                         // Exporters make initializers of shapes and scalars too.
                         .required = isFloat(*dtype) && !tensor.dims.empty()});
  }
  std::unordered_map<Name, WeightKind> untrained = findUntrained(model.proto.graph);
  for (DeclaredWeight &weight : weights)
    if (auto found = untrained.find(weight.name); weight.required)
      weight.kind = found == untrained.end() ? WeightKind::Parameter : found->second;
  g.declareWeights(std::move(weights));
}

/// Why a compiled model cannot have this input or output, or nothing.
std::string findPortProblem(const ValueInfoProto &port, const std::string &role) {
  if (port.kind.empty() || port.kind == "tensor")
    return "";
  return role + " " + quote(port.name) + " is a " + std::string(port.kind) +
         ", but a compiled model takes and returns only tensors";
}

/// `symbols` has those of the inputs before it.
DeclaredInput declareInput(const ValueInfoProto &info, const ExtentChoice &choice,
                           llvm::StringMap<Symbol> &symbols) {
  DeclaredInput input{.name = std::string(info.name), .problem = findPortProblem(info, "input")};
  try {
    if (info.type)
      input.dtype = decodeType(info.type);
  } catch (const Error &error) {
    input.problem = "input " + quote(info.name) + ": " + error.what();
  }
  if (info.shape || !input.problem.empty())
    input.sizes.emplace();
  std::vector<Dimension> dimensions = info.shape.value_or(std::vector<Dimension>());
  auto isOpen = llvm::map_to_vector(dimensions, [](const Dimension &x) { return x.extent < 0; });
  for (auto [dim, dimension] : llvm::enumerate(dimensions)) {
    // Some exporters write a question mark for every extent that has no name.
    bool isNamed = llvm::any_of(dimension.symbol, llvm::isAlnum);
    std::string name = isNamed ? std::string(dimension.symbol) : nameOfDimension(info.name, dim);
    input.sizes->push_back(
        isOpen[dim]
            ? Extent(
                  symbols.try_emplace(name, guessSymbol(name, isOpen, dim, choice)).first->second)
            : dimension.extent);
  }
  return input;
}

void addInputs(const GraphProto &graph, ImportState &state, Scope &scope) {
  // Older files list their weights as inputs too.
  std::unordered_set<Name> weights, seen;
  for (const TensorProto &tensor : graph.initializers)
    weights.insert(tensor.name);
  for (const SparseTensorProto &tensor : graph.sparseInitializers)
    weights.insert(tensor.values.name);

  std::vector<const ValueInfoProto *> inputs;
  std::vector<DeclaredInput> declared;
  llvm::StringMap<Symbol> symbols;
  for (const ValueInfoProto &input : graph.inputs) {
    require(seen.insert(input.name).second, "two inputs are called " + quote(input.name));
    if (weights.contains(input.name))
      continue;
    DeclaredInput own = declareInput(input, state.g.choice, symbols);
    if (!state.g.options.ties.empty() && choosesCachedBranch(own)) {
      scope.bind(input.name, {state.g.fullInt({1}, DType::Bool, 1)});
      continue;
    }
    inputs.push_back(&input);
    declared.push_back(std::move(own));
  }
  relateMaskToPast(declared);
  std::optional<llvm::SmallVector<Value>> values = state.g.addInputs(declared);
  for (auto [i, input] : llvm::enumerate(inputs)) {
    if (values) {
      state.standIns.learn(*input, sizesOf((*values)[i]));
      scope.bind(input->name, {(*values)[i]});
      continue;
    }
    Operand standIn = state.standIns.ofInput(*input, /*dependsOnData=*/true);
    standIn.isGuess |= !state.g.options.inputShapes.empty();
    scope.bind(input->name, standIn);
  }
}

/// Every name that `--output-layer` takes, once.
std::vector<std::string> listLayers(const GraphProto &graph) {
  std::vector<std::string> names;
  for (const NodeProto &node : graph.nodes) {
    names.push_back(layerName(node));
    names.emplace_back(node.name);
    names.insert(names.end(), node.outputs.begin(), node.outputs.end());
  }
  llvm::sort(names);
  names.erase(llvm::unique(names), names.end());
  return names;
}

/// The tensors that `--output-layer` asks for: one by its name, or else the results of a node.
std::vector<ValueInfoProto> findLayerResults(const GraphProto &graph, Name wanted) {
  std::vector<ValueInfoProto> results;
  for (const NodeProto &node : graph.nodes) {
    if (llvm::is_contained(node.outputs, wanted))
      return {{.name = wanted}};
    if (results.empty() && (node.name == wanted || layerName(node) == wanted))
      for (Name output : node.outputs)
        if (!output.empty())
          results.push_back({.name = output});
  }
  return results;
}

llvm::SmallVector<Value> collect(Scope &scope, llvm::ArrayRef<ValueInfoProto> outputs) {
  llvm::SmallVector<Value> values;
  for (const ValueInfoProto &output : outputs) {
    values.push_back(scope.lookUp(output.name).tensor);
    require(values.back() != nullptr, "output " + quote(output.name) +
                                          " is a sequence or is absent, but a compiled model "
                                          "returns only tensors");
  }
  return values;
}

void buildNodes(const NodeList &nodes, GraphBuilder &g, Scope &scope) {
  for (const NodeProto *node : nodes) {
    try {
      scope.build(*node);
    } catch (const TooManyNodes &) {
      return g.problems.note(layerName(*node), node->qualifiedOp(),
                             "the model has more than " + countedNoun(maxExpandedNodes, "node") +
                                 " once its loops are unrolled");
    }
  }
}

void importModel(Model &model, GraphBuilder &g) {
  const GraphProto &graph = model.proto.graph;
  if (model.opset() > newestOpset)
    g.warn("the model uses opset " + std::to_string(model.opset()) +
           ", and is read as the newest that tcc knows, " + std::to_string(newestOpset));
  declareWeights(model, g);
  ImportState state{model, g};
  Scope scope(state);
  addInputs(graph, state, scope);

  const std::vector<std::string> &outputLayers = g.options.outputLayers;
  std::vector<ValueInfoProto> needed;
  std::vector<std::string> layers;
  if (outputLayers.empty())
    needed = graph.outputs;
  else
    layers = listLayers(graph);
  g.requireOutputLayers(layers);
  for (const std::string &layer : outputLayers)
    llvm::append_range(needed, findLayerResults(graph, layer));
  for (const ValueInfoProto &output : needed)
    if (std::string problem = findPortProblem(output, "output"); !problem.empty())
      g.problems.note(problem);

  NodeList nodes = orderNodes(graph, needed);
  survey(model, g, nodes);
  buildNodes(nodes, g, scope);
  g.problems.reject();
  std::vector<std::string> names;
  for (const ValueInfoProto &output : needed)
    names.emplace_back(output.name);
  g.setOutputs(collect(scope, needed), names);
  for (const std::string &layer : layers)
    g.layerEnded(layer, [&] { return collect(scope, findLayerResults(graph, layer)); });
}

} // namespace
} // namespace onnx

void importOnnx(const InputFile &file, GraphBuilder &g) {
  onnx::Model model(file);
  onnx::importModel(model, g);
}

} // namespace tcc
