#include "compiler/backend/Summary.h"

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

} // namespace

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
    json.key("target").value(model.target.triple);
    json.key("cpu").value(model.cpus());
    json.key("features").value(model.variants.back().target.features);
    if (model.options.separateWeights)
      json.key("weights_file").value(weightsFileName(model.options));
    json.key("profile").value(model.options.profile);
    json.key("weights_bytes").value(model.program.weightsBytes);
    json.key("workspace_bytes").value(model.mostWorkspaceBytes());
    json.key("scratch_bytes").value(model.mostScratchBytes());
    json.key("flops").value(flops);
    if (model.program.training)
      writeTraining(json, *model.program.training, model.mostTrainingWorkspaceBytes());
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
