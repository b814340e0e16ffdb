#include "compiler/backend/Header.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Names.h"
#include "compiler/backend/Summary.h"
#include "extents/Text.h"
#include "runtime/storage/Shape.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace tcc {
namespace {

const char *cType(DType type) {
  static constexpr const char *names[] = {"uint8_t", "uint8_t",  "int8_t",   "int16_t", "int32_t",
                                          "int64_t", "uint16_t", "uint16_t", "float",   "double"};
  return names[static_cast<size_t>(type)];
}

constexpr const char *runFunction = R"(
/* {2} and writes only to the outputs, which may overlap no other array. An instance
   serves one call at a time. The results do not depend on the thread count. */
tcc_status {0}(tcc_instance *instance{1});
)";

constexpr const char *extentFunctions = R"(
/* Checks the extents as {0} does, and writes the shape of each output for which it gets an
   array. The instance may be NULL. */
tcc_status {1}(tcc_instance *instance{3}{4});

/* The size of a workspace that the caller supplies, for a call with these extents, or 0 if the
   model refuses them. */
size_t {2}(int32_t threads{3});
)";

/// Writes the parts of the header that are about one entry point.
class EntryWriter {
public:
  EntryWriter(llvm::raw_ostream &out, const EmittedModel &model, const EntryPoint &entry)
      : out(out), model(model), entry(entry) {
    std::vector<std::string> portNames, symbolNames;
    for (const std::vector<Port> *ports : {&entry.inputs, &entry.outputs}) {
      for (const Port &port : *ports) {
        parameters.push_back({&port, "", ports == &entry.inputs});
        portNames.push_back(port.name);
      }
    }
    for (auto [parameter, name] : llvm::zip(parameters, parameterNames(portNames)))
      parameter.name = name;
    for (const Symbol &symbol : entry.extents.symbols)
      symbolNames.push_back(symbol.name);
    extents = hasRuntimeBatch(entry) ? std::vector<std::string>{"batch"}
                                     : extentParameterNames(symbolNames, portNames);
  }

  void writeSummary() {
    if (entry.name != defaultEntryName)
      out << " * " << model.functionName(entry) << "\n";
    if (isOpen(entry))
      for (auto [symbol, name] : llvm::zip(entry.extents.symbols, extents))
        out << " *   extent " << symbol.name << (name == symbol.name ? "" : " (" + name + ")")
            << ": " << describeRange(symbol) << '\n';
    for (const KeptLength &length : entry.extents.lengths)
      out << " *   the instance keeps " << length.symbol.name << ", which starts at 0 and becomes "
          << formatExtent(length.next) << '\n';
    for (const Parameter &parameter : parameters) {
      out << llvm::formatv(" *   {0,-6} {1}: {2} {3}", parameter.isInput ? "input" : "output",
                           parameter.name, dtypeName(parameter.port->dtype),
                           PortText::of(*parameter.port).formatShape());
      if (parameter.name != parameter.port->name)
        out << " (\"" << commentText(parameter.port->name) << "\" in the model)";
      if (entry.extents.isHeld(*parameter.port))
        out << "; its size depends on the data, so the instance holds it until the next call";
      out << '\n';
    }
  }

  void writeSizes() {
    auto isFixed = [](const Parameter &x) { return PortText::of(*x.port).sizes.empty(); };
    if (llvm::none_of(parameters, isFixed))
      return;
    out << "/* The number of elements in each array"
        << (hasRuntimeBatch(entry) ? ", per sample where the shape starts with N" : "")
        << (isOpen(entry) ? " whose shape is fixed" : "") << ". */\n";
    for (const Parameter &parameter : parameters)
      if (isFixed(parameter))
        out << "#define " << llvm::StringRef(model.functionName(entry, parameter.name)).upper()
            << "_SIZE " << elementCount(parameter.port->shape) << '\n';
  }

  void writeFunctions() {
    std::string given, arrays, shapes;
    for (const std::string &name : extents)
      given += ", int64_t " + name;
    for (const auto &[port, name, isInput] : parameters) {
      arrays +=
          llvm::formatv(", {0}{1} *{2}", isInput ? "const " : "",
                        entry.extents.isHeld(*port) ? "tcc_result" : cType(port->dtype), name);
      if (size_t rank = port->shape.size(); !isInput)
        shapes +=
            rank ? llvm::formatv(", int64_t {0}[{1}]", name, rank).str() : ", int64_t *" + name;
    }
    bool mayGrow = llvm::any_of(model.program.entries, isOpen);
    out << llvm::formatv(
        runFunction, model.functionName(entry), given + arrays,
        mayGrow ? "Allocates only if the call needs a larger workspace than any before,\n  "
                : "Allocates nothing");
    if (isOpen(entry))
      out << llvm::formatv(extentFunctions, model.functionName(entry),
                           model.functionName(entry, "output_shapes"),
                           model.functionName(entry, "workspace_bytes_for"), given, shapes);
  }

private:
  struct Parameter {
    const Port *port;
    std::string name;
    bool isInput;
  };

  llvm::raw_ostream &out;
  const EmittedModel &model;
  const EntryPoint &entry;
  std::vector<Parameter> parameters;
  /// The parameters that stand for extents.
  std::vector<std::string> extents;
};

void writeSummary(llvm::raw_ostream &out, const EmittedModel &model,
                  std::vector<EntryWriter> &entries) {
  out << "/* The model " << model.options.name << ", compiled by tcc for " << model.targetName()
      << "\n * (" << model.cpus() << "). It needs only the C library";
  if (model.options.separateWeights)
    out << ",\n * and the file \"" << commentText(weightsFileName(model.options))
        << "\" beside the library or program, or at the options' weights_path";
  out << ".\n *\n";
  llvm::for_each(entries, std::mem_fn(&EntryWriter::writeSummary));
  out << " *\n * Arrays are dense and row-major, in the model's own order, at any element-aligned "
         "address.\n"
      << " * Instances share " << formatBytes(model.program.weightsBytes)
      << " of read-only weights. Each has a workspace of "
      << formatBytes(model.mostWorkspaceBytes()) << ",\n * and "
      << formatBytes(model.mostScratchBytes()) << " more per thread"
      << (llvm::any_of(model.program.entries, isOpen) ? ", at the typical extents." : ".");
  if (model.program.state)
    out << "\n * Each also keeps up to " << formatBytes(model.program.state->bytes)
        << " of state from call to call.";
  if (const std::optional<Training> &training = model.program.training)
    out << "\n *\n * It also holds a training step for a batch of " << training->plan.batch
        << ", with a workspace of " << formatBytes(model.mostTrainingWorkspaceBytes())
        << ".\n * Use that through tcc/module.h, or bare through " << model.options.name
        << "_descriptor()->training.";
  out << " */\n";
}

constexpr const char *createFunction = R"(
/* options may be NULL. Fails on a CPU that lacks instructions that the model uses. */
tcc_status {0}_create(const tcc_instance_options *options, tcc_instance **instance);
)";

constexpr const char *otherFunctions = R"(
void {0}_destroy(tcc_instance *instance);

/* Why the instance's last failed call failed, or with NULL why create did. */
const char *{0}_last_error(const tcc_instance *instance);

/* The size of a workspace that the caller supplies, for the threads in the options, and for the
   typical values of any run-time extents. */
size_t {0}_workspace_bytes(int32_t threads);

/* Names, types and shapes, and these functions behind one pointer. */
const tcc_model_descriptor *{0}_descriptor(void);
)";

constexpr const char *stateFunctions = R"(
/* Restores the state of a new instance. A call that fails leaves the state as it was. */
tcc_status {0}_reset(tcc_instance *instance);

/* Gives one instance the state of another, so that both can go on from there. */
tcc_status {0}_copy_state(tcc_instance *to, tcc_instance *from);
)";

constexpr const char *profileFunctions = R"(
/* One entry for each of {0}_descriptor()->info->layers, counted since the last reset. */
const tcc_layer_counters *{0}_profile(const tcc_instance *instance);
void {0}_reset_profile(tcc_instance *instance);
)";

} // namespace

std::string generateHeader(const EmittedModel &model) {
  const std::string &name = model.options.name;
  auto [beforeInclude, afterInclude] =
      llvm::StringRef(embedded::modelHeader()).split("#include \"types.h\"\n\n");

  std::string text;
  llvm::raw_string_ostream out(text);
  std::vector<EntryWriter> entries;
  for (const EntryPoint &entry : model.program.entries)
    entries.emplace_back(out, model, entry);
  writeSummary(out, model, entries);
  out << llvm::formatv("#ifndef TCC_MODEL_{0}_H\n#define TCC_MODEL_{0}_H\n\n", name)
      << embedded::typesHeader() << '\n'
      << beforeInclude << afterInclude << '\n';
  llvm::for_each(entries, std::mem_fn(&EntryWriter::writeSizes));
  out << "\n#ifdef __cplusplus\nextern \"C\" {\n#endif\n" << llvm::formatv(createFunction, name);
  llvm::for_each(entries, std::mem_fn(&EntryWriter::writeFunctions));
  out << llvm::formatv(otherFunctions, name);
  if (model.program.state)
    out << llvm::formatv(stateFunctions, name);
  if (model.options.profile)
    out << llvm::formatv(profileFunctions, name);
  out << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
  return text;
}

} // namespace tcc
