#include "compiler/backend/Summary.h"

#include "runtime/support/JsonWriter.h"

#include <map>

namespace tcc {

void writePorts(JsonWriter &json, std::string_view key, const std::vector<Port> &ports) {
  json.key(key).array([&] {
    for (const Port &port : ports)
      json.object([&] {
        json.key("name").value(port.name);
        json.key("dtype").value(dtypeName(port.dtype));
        json.key("shape").values(port.shape);
        json.key("batched").value(port.batched);
      });
  });
}

std::string generateSummary(const EmittedModel &model) {
  std::map<std::string, int64_t> ops;
  int64_t flops = 0;
  for (const Layer &layer : model.program.plans.back().layers) {
    ++ops[layer.op];
    flops += layer.flops;
  }

  JsonWriter json;
  json.object([&] {
    json.key("cpu").value(model.target.cpu);
    json.key("features").value(model.target.features);
    json.key("profile").value(model.options.profile);
    json.key("weights_bytes").value(model.program.weightsBytes);
    json.key("workspace_bytes").value(model.workspaceBytes());
    json.key("scratch_bytes").value(model.scratchBytes());
    json.key("flops").value(flops);
    writePorts(json, "inputs", model.program.inputs);
    writePorts(json, "outputs", model.program.outputs);
    json.key("ops").object([&] {
      for (const auto &[op, count] : ops)
        json.key(op).value(count);
    });
  });
  return json.take();
}

} // namespace tcc
