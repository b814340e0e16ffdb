#include "compiler/backend/Summary.h"
#include "compiler/driver/Driver.h"
#include "runtime/io/FileFormat.h"
#include "runtime/model/ModelNote.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/JsonWriter.h"
#include "tcc/model.h"
#include "tools/tcc/ModelOptions.h"
#include "tools/tcc/TensorListing.h"
#include "tools/tcc/Terminal.h"

namespace tcc {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// A figure that only a compiled model has.
struct ByteCount {
  const char *key;
  const char *label;
};
constexpr ByteCount sizes[] = {{"weights_bytes", "weights"},
                               {"workspace_bytes", "workspace"},
                               {"scratch_bytes", "scratch per thread"}};

std::string section(const char *title, const Rows &rows, std::string_view alignment) {
  return rows.empty() ? "" : "\n" + std::string(title) + ":\n" + formatTable(rows, alignment, "  ");
}

struct Ports {
  std::vector<PortText> inputs, outputs;
};

Rows portRows(const std::vector<PortText> &ports) {
  Rows rows;
  for (const PortText &port : ports)
    rows.push_back(
        {printable(port.name), std::string(dtypeName(port.dtype)), printable(port.formatShape())});
  return rows;
}

std::string graphText(const ModelSummary &summary, const Ports &ports) {
  constexpr size_t layersShown = 3;
  Rows extents, conditions, ops, unsupported;
  for (const Symbol &symbol : summary.extents.symbols)
    extents.push_back({printable(symbol.name), describeRange(symbol)});
  for (const Condition &condition : summary.extents.conditions)
    conditions.push_back({printable(condition.message)});
  for (const auto &[op, count] : summary.ops)
    ops.push_back({std::to_string(count), printable(op)});
  for (const auto &[op, layers] : summary.unsupported) {
    std::string where;
    for (size_t i = 0; i < std::min(layers.size(), layersShown); ++i)
      where += (i ? ", " : "in ") + printable(layers[i]);
    unsupported.push_back({std::to_string(layers.size()), printable(op),
                           where + (layers.size() > layersShown ? ", ..." : "")});
  }
  return section("inputs", portRows(ports.inputs), "lll") +
         section("outputs", portRows(ports.outputs), "lll") +
         section("run-time extents", extents, "ll") + section("conditions", conditions, "l") +
         section("ops", ops, "rl") + section("unsupported ops", unsupported, "rll");
}

void writeGraph(JsonWriter &json, const ModelSummary &summary, const Ports &ports) {
  json.key("format").value(summary.format);
  writePorts(json, "inputs", ports.inputs);
  writePorts(json, "outputs", ports.outputs);
  writeExtents(json, summary.extents);
  json.key("ops").object([&] {
    for (const auto &[op, count] : summary.ops)
      json.key(op).value(count);
  });
}

void writeProblem(JsonWriter &json, const Problem &problem) {
  json.object([&] {
    json.key("cause").value(problem.cause);
    json.key("op");
    problem.op.empty() ? json.null() : json.value(problem.op);
    json.key("layers").values(problem.layers);
  });
}

std::string describeModel(const std::string &path, const ModelSummary &summary, bool asJson) {
  const Ports ports = {PortText::of(summary.inputs), PortText::of(summary.outputs)};
  if (!asJson) {
    std::string verdict = "tcc can compile this model.\n";
    if (!summary.problems.empty())
      verdict = "tcc cannot compile this model as it is:\n" + printableLines(summary.problem);
    else if (!summary.unsupported.empty())
      verdict = "tcc cannot compile this model, for the unsupported ops above.\n";
    return printable(path) + ": " + summary.format + " model, " +
           countedNoun(summary.parameters, "parameter") + "\n" + graphText(summary, ports) + "\n" +
           verdict;
  }
  JsonWriter json;
  json.object([&] {
    writeGraph(json, summary, ports);
    json.key("parameters").value(summary.parameters);
    json.key("unsupported").object([&] {
      for (const auto &[op, layers] : summary.unsupported)
        json.key(op).values(layers);
    });
    json.key("problems").array([&] {
      for (const Problem &problem : summary.problems)
        writeProblem(json, problem);
    });
    json.key("problem");
    summary.problem.empty() ? json.null() : json.value(summary.problem);
  });
  return json.take() + "\n";
}

std::vector<PortText> readPorts(const Json &list) {
  std::vector<PortText> ports;
  for (const Json &item : list.asArray()) {
    std::optional<DType> dtype = parseDType(item["dtype"].asString());
    Extents shape = item["shape"].asInts();
    if (!dtype || (shape.empty() && item["batched"].asBool()))
      throw Error("its description is damaged; compile the model again");
    ports.push_back({item["name"].asString(), *dtype, shape, item["batched"].asBool()});
    if (const Json *formulas = item.find("sizes"))
      for (const Json &formula : formulas->asArray())
        ports.back().sizes.push_back(formula.asString());
  }
  return ports;
}

/// The conditions have only their messages.
OpenExtents readExtents(const Json &facts) {
  OpenExtents extents;
  if (!facts.find("extents"))
    return extents;
  for (const Json &item : facts["extents"].asArray())
    extents.symbols.push_back({item["name"].asString(), item["min"].asInt(),
                               item["typical"].asInt(),
                               item["max"].isNull() ? maxElements : item["max"].asInt()});
  for (const Json &message : facts["conditions"].asArray())
    extents.conditions.push_back({{}, message.asString()});
  return extents;
}

std::string trainingText(const Json *training) {
  if (!training)
    return "none";
  const Json &facts = *training;
  return "batch " + std::to_string(facts["batch"].asInt()) + ", " +
         std::to_string(facts["trained_parameters"].asInt()) + " of " +
         countedNoun(facts["parameters"].asInt(), "parameter") + ", " +
         formatBytes(facts["workspace_bytes"].asInt()) + " of workspace";
}

void writeTraining(JsonWriter &json, const Json *training) {
  json.key("training");
  if (!training)
    return json.null();
  json.object([&] {
    for (const auto &[key, number] : training->asObject())
      json.key(key).value(number.asInt());
  });
}

/// The index of the name that `--entry` gives.
size_t chooseEntry(const std::vector<std::string> &names, const Arguments &arguments) {
  return arguments.choice("--entry", {names.begin(), names.end()});
}

std::string listEntries(const std::vector<std::string> &names, size_t chosen) {
  std::string text;
  for (size_t i = 0; i < names.size(); ++i)
    text += (i ? ", " : "") + printable(names[i]) + (i == chosen ? " (shown here)" : "");
  return text;
}

std::string describeLibrary(const InputFile &file, const Arguments &arguments) {
  ModelNote note = readModelNote(file);
  Json facts = Json::parse(note.summary);
  std::vector<std::string> entries;
  for (const Json *entry : entriesOf(facts))
    entries.push_back(entry->find("entry") ? (*entry)["entry"].asString()
                                           : std::string(defaultEntryName));
  const size_t chosen = chooseEntry(entries, arguments);
  const Json &entry = *entriesOf(facts)[chosen];
  constexpr const char *formats[] = {"shared-library", "object", "static-library"};
  ModelSummary summary = {.format = formats[static_cast<int>(note.container)],
                          .extents = readExtents(entry)};
  const Ports ports = {readPorts(entry["inputs"]), readPorts(entry["outputs"])};
  for (const auto &[op, count] : entry["ops"].asObject())
    summary.ops[op] = count.asInt();
  const int64_t stateBytes = facts.find("state_bytes") ? facts["state_bytes"].asInt() : 0;

  const Json *target = facts.find("target"), *weightsFile = facts.find("weights_file");
  std::string triple = target ? target->asString() : "x86_64-unknown-linux-gnu";

  if (!arguments.has("--json")) {
    Rows rows = {{"name", printable(note.name)},
                 {"ABI version", std::to_string(TCC_MODEL_ABI_VERSION)},
                 {"target", printable(triple)},
                 {"compiled for", printable(facts["cpu"].asString())},
                 {"per-layer counters", facts["profile"].asBool() ? "yes" : "no"},
                 {"GFLOP", fixed(entry["flops"].asNumber() / 1e9, 3)}};
    for (const ByteCount &size : sizes)
      rows.push_back({size.label, formatBytes(facts[size.key].asInt())});
    if (stateBytes)
      rows.push_back({"state", formatBytes(stateBytes)});
    if (entries.size() > 1)
      rows.push_back({"entry points", listEntries(entries, chosen)});
    if (weightsFile)
      rows.push_back({"weights file", printable(weightsFile->asString())});
    rows.push_back({"training step", trainingText(facts.find("training"))});
    return printable(file.name()) + ": compiled model (" + summary.format + ")\n" +
           formatTable(rows, "ll", "  ") + graphText(summary, ports);
  }
  JsonWriter json;
  json.object([&] {
    writeGraph(json, summary, ports);
    json.key("name").value(note.name);
    json.key("abi_version").value(TCC_MODEL_ABI_VERSION);
    json.key("target").value(triple);
    json.key("weights_file");
    weightsFile ? json.value(weightsFile->asString()) : json.null();
    for (const char *key : {"cpu", "features"})
      json.key(key).value(facts[key].asString());
    json.key("profile").value(facts["profile"].asBool());
    json.key("entries").values(entries);
    json.key("flops").value(entry["flops"].asInt());
    json.key("state_bytes").value(stateBytes);
    for (const ByteCount &size : sizes)
      json.key(size.key).value(facts[size.key].asInt());
    writeTraining(json, facts.find("training"));
  });
  return json.take() + "\n";
}

void inspect(const Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  CompileOptions options = readCompileOptions(arguments);
  bool asJson = arguments.has("--json");
  InputFile file = InputFile::open(path);
  if (wantsListing(file, arguments))
    return listTensors(file, arguments);
  if (isCompiled(file, arguments))
    return print(inFile(path, [&] { return describeLibrary(file, arguments); }));
  if (std::vector<std::string> programs = programsIn(path); !programs.empty()) {
    size_t chosen = chooseEntry(programs, arguments);
    options.source.program = programs[chosen];
    print(asJson ? "" : "entry points: " + listEntries(programs, chosen) + "\n");
  }
  print(describeModel(path, summarizeModel(path, options.source), asJson));
}

} // namespace

Command inspectCommand() {
  return {.name = "inspect",
          .synopsis = "FILE",
          .summary = "Describe a model, a compiled library or a checkpoint",
          .details =
              "For a model file this says whether tcc can compile it. None of its code runs.",
          .operands = {"FILE"},
          .groups = {{"Options", {{"--json", "", "print JSON"}, entryOption()}},
                     listingOptions(),
                     importOptions()},
          .run = inspect};
}

} // namespace tcc
