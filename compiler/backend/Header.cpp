#include "compiler/backend/Header.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Names.h"
#include "runtime/model/PortShape.h"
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
  for (const Parameter &parameter : parameters) {
    out << llvm::formatv(" *   {0,-6} {1}: {2} {3}", parameter.isInput ? "input" : "output",
                         parameter.name, dtypeName(parameter.port->dtype),
                         formatPortShape(parameter.port->shape, parameter.port->batched));
    if (parameter.name != parameter.port->name)
      out << " (\"" << commentText(parameter.port->name) << "\" in the model)";
    out << '\n';
  }
  out << " *\n * Arrays are dense and row-major, in the model's own order, at any element-aligned "
         "address.\n"
      << " * Instances share " << formatBytes(model.program.weightsBytes)
      << " of read-only weights. Each has a workspace of "
      << formatBytes(model.mostWorkspaceBytes()) << ",\n * and "
      << formatBytes(model.mostScratchBytes()) << " more per thread.";
  if (const std::optional<Training> &training = model.program.training)
    out << "\n *\n * It also holds a training step for a batch of " << training->plan.batch
        << ", with a workspace of " << formatBytes(model.mostTrainingWorkspaceBytes())
        << ".\n * Use that through tcc/module.h, or bare through " << model.options.name
        << "_descriptor()->training.";
  out << " */\n";
}

void writeSizes(llvm::raw_ostream &out, const EmittedModel &model,
                const std::vector<Parameter> &parameters) {
  out << "/* The number of elements in each array"
      << (model.hasRuntimeBatch() ? ", per sample where the shape starts with N" : "") << ". */\n";
  for (const Parameter &parameter : parameters)
    out << "#define " << llvm::StringRef(model.options.name + "_" + parameter.name).upper()
        << "_SIZE " << elementCount(parameter.port->shape) << '\n';
}

std::string runParameters(const EmittedModel &model, const std::vector<Parameter> &parameters) {
  std::string list = model.hasRuntimeBatch() ? ", int64_t batch" : "";
  for (const Parameter &parameter : parameters)
    list += llvm::formatv(", {0}{1} *{2}", parameter.isInput ? "const " : "",
                          cType(parameter.port->dtype), parameter.name);
  return list;
}

constexpr const char *functions = R"(
/* options may be NULL. Fails on a CPU that lacks instructions that the model uses. */
tcc_status {0}_create(const tcc_instance_options *options, tcc_instance **instance);

/* Allocates nothing and writes only to the outputs, which may overlap no other array. An instance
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
      << llvm::formatv(functions, name, runParameters(model, parameters));
  if (model.options.profile)
    out << llvm::formatv(profileFunctions, name);
  out << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return text;
}

} // namespace tcc
