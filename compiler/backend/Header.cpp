#include "compiler/backend/Header.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Names.h"
#include "compiler/backend/Summary.h"
#include "runtime/storage/Shape.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tcc {
namespace {

struct Parameter {
  const Port *port;
  std::string name;
  bool isInput;
};

std::vector<Parameter> parametersOf(const Program &program) {
  std::vector<Parameter> parameters;
  std::vector<std::string> portNames;
  for (const std::vector<Port> *ports : {&program.inputs, &program.outputs}) {
    for (const Port &port : *ports) {
      parameters.push_back({&port, "", ports == &program.inputs});
      portNames.push_back(port.name);
    }
  }
  for (auto [parameter, name] : llvm::zip(parameters, parameterNames(portNames)))
    parameter.name = name;
  return parameters;
}

/// Those that `run` takes.
std::vector<std::string> extentParametersOf(const EmittedModel &model) {
  if (model.hasRuntimeBatch())
    return {"batch"};
  std::vector<std::string> extents, ports;
  for (const Symbol &symbol : model.program.extents.symbols)
    extents.push_back(symbol.name);
  for (const Port &port : llvm::concat<const Port>(model.program.inputs, model.program.outputs))
    ports.push_back(port.name);
  return extentParameterNames(extents, ports);
}

void writeExtentList(llvm::raw_ostream &out, const EmittedModel &model) {
  for (auto [symbol, name] : llvm::zip(model.program.extents.symbols, extentParametersOf(model)))
    out << " *   extent " << symbol.name << (name == symbol.name ? "" : " (" + name + ")") << ": "
        << describeRange(symbol) << '\n';
}

const char *cType(DType type) {
  static constexpr const char *names[] = {"uint8_t", "uint8_t",  "int8_t",   "int16_t", "int32_t",
                                          "int64_t", "uint16_t", "uint16_t", "float",   "double"};
  return names[static_cast<size_t>(type)];
}

void writeSummary(llvm::raw_ostream &out, const EmittedModel &model,
                  const std::vector<Parameter> &parameters) {
  out << "/* The model " << model.options.name << ", compiled by tcc for " << model.target.triple
      << "\n * (" << model.cpus() << "). It needs only the C library";
  if (model.options.separateWeights)
    out << ",\n * and the file \"" << commentText(weightsFileName(model.options))
        << "\" beside the library or program, or at the options' weights_path";
  out << ".\n *\n";
  if (isOpen(model.program))
    writeExtentList(out, model);
  for (const Parameter &parameter : parameters) {
    out << llvm::formatv(" *   {0,-6} {1}: {2} {3}", parameter.isInput ? "input" : "output",
                         parameter.name, dtypeName(parameter.port->dtype),
                         PortText::of(*parameter.port).formatShape());
    if (parameter.name != parameter.port->name)
      out << " (\"" << commentText(parameter.port->name) << "\" in the model)";
    out << '\n';
  }
  out << " *\n * Arrays are dense and row-major, in the model's own order, at any element-aligned "
         "address.\n"
      << " * Instances share " << formatBytes(model.program.weightsBytes)
      << " of read-only weights. Each has a workspace of "
      << formatBytes(model.mostWorkspaceBytes()) << ",\n * and "
      << formatBytes(model.mostScratchBytes()) << " more per thread"
      << (isOpen(model.program) ? ", at the typical extents." : ".");
  if (const std::optional<Training> &training = model.program.training)
    out << "\n *\n * It also holds a training step for a batch of " << training->plan.batch
        << ", with a workspace of " << formatBytes(model.mostTrainingWorkspaceBytes())
        << ".\n * Use that through tcc/module.h, or bare through " << model.options.name
        << "_descriptor()->training.";
  out << " */\n";
}

void writeSizes(llvm::raw_ostream &out, const EmittedModel &model,
                const std::vector<Parameter> &parameters) {
  auto isFixed = [](const Parameter &x) { return PortText::of(*x.port).sizes.empty(); };
  if (llvm::none_of(parameters, isFixed))
    return;
  out << "/* The number of elements in each array"
      << (model.hasRuntimeBatch() ? ", per sample where the shape starts with N" : "")
      << (isOpen(model.program) ? " whose shape is fixed" : "") << ". */\n";
  for (const Parameter &parameter : parameters)
    if (isFixed(parameter))
      out << "#define " << llvm::StringRef(model.options.name + "_" + parameter.name).upper()
          << "_SIZE " << elementCount(parameter.port->shape) << '\n';
}

std::string extentParameters(const EmittedModel &model) {
  std::string list;
  for (const std::string &name : extentParametersOf(model))
    list += ", int64_t " + name;
  return list;
}

std::string shapeParameters(const std::vector<Parameter> &parameters) {
  std::string list;
  for (const Parameter &parameter : parameters) {
    size_t rank = parameter.port->shape.size();
    if (!parameter.isInput)
      list += rank ? llvm::formatv(", int64_t {0}[{1}]", parameter.name, rank).str()
                   : ", int64_t *" + parameter.name;
  }
  return list;
}

std::string runParameters(const EmittedModel &model, const std::vector<Parameter> &parameters) {
  std::string list = extentParameters(model);
  for (const Parameter &parameter : parameters)
    list += llvm::formatv(", {0}{1} *{2}", parameter.isInput ? "const " : "",
                          cType(parameter.port->dtype), parameter.name);
  return list;
}

constexpr const char *functions = R"(
/* options may be NULL. Fails on a CPU that lacks instructions that the model uses. */
tcc_status {0}_create(const tcc_instance_options *options, tcc_instance **instance);

/* {2} and writes only to the outputs, which may overlap no other array. An instance
   serves one call at a time. The results do not depend on the thread count. */
tcc_status {0}_run(tcc_instance *instance{1});

void {0}_destroy(tcc_instance *instance);

/* Why the instance's last failed call failed, or with NULL why create did. */
const char *{0}_last_error(const tcc_instance *instance);

/* The size of a workspace that the caller supplies, for the threads in the options. */
size_t {0}_workspace_bytes(int32_t threads);

/* Names, types and shapes, and these functions behind one pointer. */
const tcc_model_descriptor *{0}_descriptor(void);
)";

constexpr const char *extentFunctions = R"(
/* Checks the extents as run does, and writes the shape of each output for which it gets an array.
   The instance may be NULL. */
tcc_status {0}_output_shapes(tcc_instance *instance{1}{2});

/* The size of a workspace that the caller supplies, for a call with these extents, or 0 if the
   model refuses them. {0}_workspace_bytes gives that for the typical ones. */
size_t {0}_workspace_bytes_for(int32_t threads{1});
)";

constexpr const char *profileFunctions = R"(
/* One entry for each of {0}_descriptor()->info->layers, counted since the last reset. */
const tcc_layer_counters *{0}_profile(const tcc_instance *instance);
void {0}_reset_profile(tcc_instance *instance);
)";

} // namespace

std::string generateHeader(const EmittedModel &model) {
  const std::string &name = model.options.name;
  std::vector<Parameter> parameters = parametersOf(model.program);
  auto [beforeInclude, afterInclude] =
      llvm::StringRef(embedded::modelHeader()).split("#include \"types.h\"\n\n");

  std::string text;
  llvm::raw_string_ostream out(text);
  writeSummary(out, model, parameters);
  out << llvm::formatv("#ifndef TCC_MODEL_{0}_H\n#define TCC_MODEL_{0}_H\n\n", name)
      << embedded::typesHeader() << '\n'
      << beforeInclude << afterInclude << '\n';
  writeSizes(out, model, parameters);
  out << "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n"
      << llvm::formatv(
             functions, name, runParameters(model, parameters),
             isOpen(model.program)
                 ? "Allocates only if the extents need a larger workspace than any before,\n  "
                 : "Allocates nothing");
  if (isOpen(model.program))
    out << llvm::formatv(extentFunctions, name, extentParameters(model),
                         shapeParameters(parameters));
  if (model.options.profile)
    out << llvm::formatv(profileFunctions, name);
  out << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return text;
}

} // namespace tcc
