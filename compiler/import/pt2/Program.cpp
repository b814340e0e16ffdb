#include "compiler/import/pt2/Program.h"

#include "compiler/import/aten/Call.h"
#include "compiler/import/pt2/Guards.h"
#include "compiler/import/pt2/Interpreter.h"
#include "runtime/io/Pt2Weights.h"
#include "runtime/support/Text.h"

using llvm::StringRef;
using llvm::Twine;
using mlir::Value;
using tcc::aten::Object;

namespace tcc::pt2 {
namespace {

/// Connects a program's graph to what lies outside it: weights, inputs and outputs.
class Program {
public:
  Program(const Json &program, GraphBuilder &g)
      : program(program), signature(program["graph_module"]["signature"]),
        graph(program["graph_module"]["graph"]), g(g), scope(g, graph), interpreter(g) {}

  void import(const TensorFile &weights) {
    std::vector<std::string> layers;
    interpreter.survey(graph, layers);
    declareWeights(weights);
    addInputs();
    g.requireOutputLayers(layers);
    for (auto [spec, output] : llvm::zip(signature["output_specs"].asArray(), *graph.outputs))
      if (Tagged(spec).tag.ends_with("_mutation"))
        forEachName(output, [&](StringRef name) { interpreter.mutationOutputs.insert(name); });
    if (std::optional<Object::List> outputs = interpreter.run(scope); outputs && g.problems.empty())
      setOutputs(*outputs);
    for (const auto &[name, tensor] : scope.loadedWeights())
      if (tensor.wasWritten())
        g.noteChangedWeight(name, tensor.read());
  }

private:
  TensorMeta metaOf(StringRef name) const {
    std::optional<TensorMeta> meta = graph.findMeta(name);
    require(meta.has_value(), "the graph is damaged: " + quote(name) + " has no type");
    return *meta;
  }

  void declareWeights(const TensorFile &file);
  DeclaredWeight declareWeight(const TensorFile &file, const std::string &name,
                               const TensorMeta &meta, bool required) const;
  std::vector<DeclaredInput> declareInputs();
  void addInputs();
  void noteNewShape(const Port &port, const TensorMeta &meta, const Sizes &sizes);
  void setOutputs(const Object::List &outputs);

  const Json &program, &signature;
  Graph graph;
  GraphBuilder &g;
  Scope scope;
  Interpreter interpreter;
};

DeclaredWeight Program::declareWeight(const TensorFile &file, const std::string &name,
                                      const TensorMeta &meta, bool required) const {
  Shape shape;
  for (const RecordedExtent &size : meta.sizes)
    shape.push_back(size.value);
  const TensorEntry *saved = file.find(name);
  const auto entry = saved ? std::optional(saved->forGraph()) : std::nullopt;
  if (entry && entry->unsupported.empty()) {
    require(Dims(entry->shape()) == Dims(shape) && entry->dtype == meta.dtype(),
            "the file is damaged: the graph and the data disagree about the weight " + quote(name));
    return DeclaredWeight::of(*entry, name, required);
  }
  std::string problem = "the weight " + quote(name) + " is missing from the file";
  if (entry && entry->unsupported == "meta")
    problem = "the weights have no values, for the model was exported from the meta device; pass "
              "--weights";
  else if (entry)
    problem =
        "the weight " + quote(name) + " is " + entry->unsupported + ", which is not supported";
  return {name, decodePt2Type(meta.typeCode).dtype.value_or(DType::F32), shape,
          [problem]() -> HostTensor { throw DefiniteError(problem); }, required};
}

void Program::declareWeights(const TensorFile &file) {
  std::vector<DeclaredWeight> weights;
  for (const Json &entry : signature["input_specs"].asArray()) {
    Tagged spec(entry);
    if (spec.tag != "parameter" && spec.tag != "buffer" && spec.tag != "tensor_constant")
      continue;
    const std::string &argument = spec.value["arg"]["name"].asString();
    const std::string &name = spec.value[(spec.tag + "_name").str()].asString();
    const Json *persistent = spec.value.find("persistent");
    bool isSaved = spec.tag != "tensor_constant" && (!persistent || persistent->asBool());
    // Checkpoints from before PyTorch 0.4.1, and many converted ones, have no such counters.
    bool required = isSaved && !StringRef(name).ends_with("num_batches_tracked");
    weights.push_back(declareWeight(file, name, metaOf(argument), required));
    const TensorEntry *saved = file.find(name);
    weights.back().kind = spec.tag != "parameter"
                              ? isSaved ? WeightKind::Buffer : WeightKind::Constant
                          : saved && !saved->requiresGrad ? WeightKind::FrozenParameter
                                                          : WeightKind::Parameter;
    scope.defineWeight(argument, name);
  }
  g.declareWeights(std::move(weights));
}

/// Notes where `--input-shape` changes an extent that the export fixed.
void Program::noteNewShape(const Port &port, const TensorMeta &meta, const Sizes &sizes) {
  for (auto [dim, size, extent] : llvm::enumerate(meta.sizes, sizes)) {
    if (!size.isStatic())
      continue;
    if (extent != size.value)
      interpreter.newShapes =
          dim == 0 ? NewShapes{size.value, extent} : interpreter.newShapes.value_or(NewShapes());
    if (extent != size.value || (dim == 0 && port.batched))
      g.warn("input " + quote(port.name) + " was exported with the shape " + meta.format() +
             "; any number that the model's code computed from that shape keeps its old value");
  }
}

std::vector<DeclaredInput> Program::declareInputs() {
  std::vector<DeclaredInput> inputs;
  for (const Json &entry : signature["input_specs"].asArray()) {
    Tagged spec(entry);
    if (spec.tag == "custom_obj" || spec.tag == "token") {
      g.problems.note(
          "the model holds custom objects or ops with side effects, which are not supported");
      interpreter.standIns.define(scope, spec.value, /*dependsOnData=*/true);
    }
    if (spec.tag != "user_input")
      continue;
    Tagged argument(spec.value["arg"]);
    if (argument.tag.starts_with("as_sym_")) {
      g.problems.note(
          "the model takes a dynamic number as an input; pass it as a tensor, or make it static");
      interpreter.standIns.define(scope, argument.value, /*dependsOnData=*/true);
    }
    if (argument.tag != "as_tensor")
      continue;
    DeclaredInput &input = inputs.emplace_back(argument.value["name"].asString());
    TensorMeta meta = metaOf(input.name);
    if (auto refusal = g.attempt("", [&] { input.dtype = meta.dtype(); }))
      input.problem = "input " + quote(input.name) + ": " + refusal->cause;
  }
  return inputs;
}

void Program::addInputs() {
  std::vector<DeclaredInput> inputs = declareInputs();
  auto records =
      llvm::map_to_vector<0>(inputs, [&](const DeclaredInput &x) { return metaOf(x.name); });
  DeclaredExtents extents = declareExtents(program, records, inputs, g);
  std::optional<llvm::SmallVector<Value>> values = g.addInputs(inputs, extents);
  if (!values) {
    for (const DeclaredInput &input : inputs)
      interpreter.standIns.defineAsExample(scope, input.name);
    return;
  }
  for (auto [port, meta, value] : llvm::zip(g.getSummary().inputs, records, *values)) {
    noteNewShape(port, meta, sizesOf(value));
    interpreter.standIns.learn(meta, sizesOf(value));
    scope.define(port.name, aten::Tensor(g, value, meta.order()));
  }
  interpreter.standIns.recordsHold = !interpreter.newShapes;
}

void Program::setOutputs(const Object::List &outputs) {
  const Json::Array &specs = signature["output_specs"].asArray();
  require(specs.size() == outputs.size(),
          "the graph is damaged: its signature lists other outputs");
  llvm::SmallVector<Value> results;
  for (auto [entry, output] : llvm::zip(specs, outputs)) {
    Tagged spec(entry);
    if (spec.tag == "buffer_mutation" || spec.tag == "parameter_mutation")
      g.noteChangedWeight(spec.value[(spec.tag.split('_').first + "_name").str()].asString(),
                          output.asTensor().read());
    if (spec.tag.ends_with("_mutation"))
      continue;
    require(!output.isComplex(), "an output is complex; return torch.view_as_real of it");
    if (output.isTensor())
      results.push_back(output.asTensor().readOutput());
    else if (output.isNumber())
      results.push_back(
          aten::toValue(g, output, output.isReal() ? DType::F64 : aten::resultType(output)));
  }
  g.setOutputs(results);
}

} // namespace

void checkSchemaVersion(const Json &program) {
  // From PyTorch 2.3 on. A major version changes what the same JSON means.
  constexpr int64_t oldest = 5, newest = 8;
  const Json *version = program.find("schema_version");
  int64_t major = !version ? 0 : (version->isObject() ? (*version)["major"] : *version).asInt();
  require(major >= oldest && major <= newest,
          "its schema_version is " + (version ? std::to_string(major) : "missing") +
              ", but tcc reads " + Twine(oldest) + " to " + Twine(newest) +
              "; export the model again with PyTorch 2.4 to 2.16");
}

void importProgram(const Json &program, const TensorFile &weights, GraphBuilder &g) {
  Program(program, g).import(weights);
}

} // namespace tcc::pt2
