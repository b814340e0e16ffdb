#include "compiler/backend/Summary.h"

#include "extents/Text.h"
#include "runtime/model/PortShape.h"
#include "runtime/storage/Shape.h"
#include "runtime/support/JsonWriter.h"
#include "tcc/model.h"

#include <map>

namespace tcc {
namespace {

void writeTraining(JsonWriter &json, const Training &training, int64_t workspace) {
  int64_t parameters = 0, trained = 0, flops = 0;
  for (const TrainingArray &array : training.arrays) {
    parameters += array.role == TCC_ROLE_PARAMETER ? elementCount(array.port.shape) : 0;
    trained += array.role == TCC_ROLE_PARAMETER_GRADIENT ? elementCount(array.port.shape) : 0;
  }
  for (const Layer &layer : training.plan.layers)
    flops += layer.flops;
  json.key("training").object([&] {
    json.key("batch").value(training.plan.batch);
    json.key("parameters").value(parameters);
    json.key("trained_parameters").value(trained);
    json.key("workspace_bytes").value(workspace);
    json.key("flops").value(flops);
  });
}

void writeEntry(JsonWriter &json, const EntryPoint &entry) {
  std::map<std::string, int64_t> ops;
  int64_t flops = 0;
  for (const Layer &layer : entry.plans.back().layers) {
    ++ops[layer.op];
    flops += layer.flops;
  }
  json.key("entry").value(entry.name);
  json.key("flops").value(flops);
  writePorts(json, "inputs", PortText::of(entry.inputs));
  writePorts(json, "outputs", PortText::of(entry.outputs));
  writeExtents(json, entry.extents);
  json.key("ops").object([&] {
    for (const auto &[op, count] : ops)
      json.key(op).value(count);
  });
}

} // namespace

PortText PortText::of(const Port &port) {
  PortText text = {port.name, port.dtype, port.shape, port.batched};
  if (!port.batched && !port.sizes.isFixed())
    for (Extent size : port.sizes)
      text.sizes.push_back(formatExtent(size));
  return text;
}

std::vector<PortText> PortText::of(const std::vector<Port> &ports) {
  std::vector<PortText> texts;
  for (const Port &port : ports)
    texts.push_back(of(port));
  return texts;
}

std::string PortText::formatShape() const {
  return sizes.empty() ? formatPortShape(shape, batched) : formatOpenShape(sizes);
}

std::string describeRange(const Symbol &symbol) {
  std::string least = std::to_string(symbol.least);
  return (symbol.most >= maxElements ? least + " or more"
                                     : "from " + least + " to " + std::to_string(symbol.most)) +
         ", typically " + std::to_string(symbol.typical);
}

void writeExtents(JsonWriter &json, const OpenExtents &extents) {
  if (extents.symbols.empty())
    return;
  json.key("extents").array([&] {
    for (const Symbol &symbol : extents.symbols)
      json.object([&] {
        json.key("name").value(symbol.name);
        json.key("min").value(symbol.least);
        json.key("typical").value(symbol.typical);
        if (symbol.most < maxElements)
          json.key("max").value(symbol.most);
        else
          json.key("max").null();
      });
  });
  json.key("conditions").array([&] {
    for (const Condition &condition : extents.conditions)
      json.value(condition.message);
  });
}

void writePorts(JsonWriter &json, std::string_view key, const std::vector<PortText> &ports) {
  json.key(key).array([&] {
    for (const PortText &port : ports)
      json.object([&] {
        json.key("name").value(port.name);
        json.key("dtype").value(dtypeName(port.dtype));
        json.key("shape").values(port.shape);
        json.key("batched").value(port.batched);
        if (!port.sizes.empty())
          json.key("sizes").values(port.sizes);
      });
  });
}

std::string generateSummary(const EmittedModel &model) {
  JsonWriter json;
  json.object([&] {
    json.key("target").value(model.targetName());
    json.key("cpu").value(model.cpus());
    json.key("features").value(model.variants.back().target.features);
    if (model.options.separateWeights)
      json.key("weights_file").value(weightsFileName(model.options));
    if (!model.options.hints.empty())
      json.key("hints").value(model.options.hints);
    json.key("profile").value(model.options.profile);
    json.key("weights_bytes").value(model.program.weightsBytes);
    json.key("workspace_bytes").value(model.mostWorkspaceBytes());
    json.key("scratch_bytes").value(model.mostScratchBytes());
    json.key("state_bytes").value(model.program.state ? model.program.state->bytes : 0);
    if (model.program.training)
      writeTraining(json, *model.program.training, model.mostTrainingWorkspaceBytes());
    writeEntry(json, model.program.entries.front());
    json.key("further_entries").array([&] {
      for (const EntryPoint &entry : llvm::drop_begin(model.program.entries))
        json.object([&] { writeEntry(json, entry); });
    });
  });
  return json.take();
}

} // namespace tcc
