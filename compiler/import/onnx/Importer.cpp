#include "compiler/import/Importers.h"
#include "compiler/import/onnx/Scope.h"
#include "runtime/support/Text.h"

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

void requireTensor(const ValueInfoProto &port, const std::string &role) {
  require(port.kind.empty() || port.kind == "tensor",
          role + " " + quote(port.name) + " is a " + std::string(port.kind) +
              ", but a compiled model takes and returns only tensors");
}

DeclaredInput declareInput(const ValueInfoProto &info) {
  requireTensor(info, "input");
  DeclaredInput input{std::string(info.name)};
  try {
    if (info.type)
      input.dtype = decodeType(info.type);
  } catch (const Error &error) {
    throw Error("input " + quote(info.name) + ": " + error.what());
  }
  if (info.shape) {
    input.shape.emplace();
    for (const Dimension &dimension : *info.shape)
      input.shape->push_back(dimension.extent < 0 ? DeclaredInput::dynamic : dimension.extent);
  }
  return input;
}

void addInputs(const GraphProto &graph, GraphBuilder &g, Scope &scope) {
  // Older files list their weights as inputs too.
  std::unordered_set<Name> weights, seen;
  for (const TensorProto &tensor : graph.initializers)
    weights.insert(tensor.name);
  for (const SparseTensorProto &tensor : graph.sparseInitializers)
    weights.insert(tensor.values.name);

  std::vector<Name> names;
  std::vector<DeclaredInput> declared;
  for (const ValueInfoProto &input : graph.inputs) {
    require(seen.insert(input.name).second, "two inputs are called " + quote(input.name));
    if (weights.contains(input.name))
      continue;
    names.push_back(input.name);
    declared.push_back(declareInput(input));
  }
  for (auto [name, value] : llvm::zip(names, g.addInputs(declared)))
    scope.bind(name, {value});
}

/// The tensors that `--output-layer` asks for: one by its name, or else the results of a node.
std::vector<ValueInfoProto> findLayerResults(const GraphProto &graph, Name wanted) {
  std::vector<ValueInfoProto> results;
  if (wanted.empty())
    return results;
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

void importModel(Model &model, GraphBuilder &g) {
  const GraphProto &graph = model.proto.graph;
  if (model.opset() > newestOpset)
    g.warn("the model uses opset " + std::to_string(model.opset()) +
           ", and is read as the newest that tcc knows, " + std::to_string(newestOpset));
  declareWeights(model, g);

  const std::string &outputLayer = g.options.outputLayer;
  std::vector<ValueInfoProto> layerResults = findLayerResults(graph, outputLayer);
  NodeList nodes = orderNodes(graph, layerResults.empty() ? graph.outputs : layerResults);
  Survey survey(model, g, nodes);
  if (survey.isBlocked())
    survey.noteUnsupported();

  ImportState state{model, g, survey};
  Scope scope(state);
  addInputs(graph, g, scope);
  if (survey.isBlocked())
    return;
  if (layerResults.empty())
    for (const ValueInfoProto &output : graph.outputs)
      requireTensor(output, "output");
  for (const NodeProto *node : nodes)
    scope.build(*node);

  if (!layerResults.empty()) {
    g.layerEnded(outputLayer, [&] { return collect(scope, layerResults); });
    return;
  }
  // None of these is the output layer, so they only serve the error that lists the choices.
  if (!outputLayer.empty())
    for (const NodeProto *node : nodes)
      g.layerEnded(layerName(*node), [] { return llvm::SmallVector<Value>(); });
  g.setOutputs(collect(scope, graph.outputs));
}

} // namespace
} // namespace onnx

void importOnnx(const InputFile &file, GraphBuilder &g) {
  onnx::Model model(file);
  onnx::importModel(model, g);
}

} // namespace tcc
