#include "runtime/model/Handle.h"
#include "runtime/training/Handles.h"

using namespace tcc;
using namespace tcc::capi;

namespace {

std::vector<int64_t> chosenOutputs(const int64_t *outputs, int64_t count) {
  if (count < 0)
    throw Error("output_count must not be negative");
  if (count == 0)
    return {0};
  return {required(outputs, "outputs"), outputs + count};
}

} // namespace

tcc_status tcc_predictor_from_model(tcc_model *model, const int64_t *outputs, int64_t outputCount,
                                    tcc_predictor **out) {
  return create(out, [&] {
    Model &opened = required(model, "model")->model;
    return new tcc_predictor{
        Predictor::of(opened, SampleLayout(opened.calls, chosenOutputs(outputs, outputCount)))};
  });
}

tcc_status tcc_predictor_from_module(tcc_module *handle, const int64_t *outputs,
                                     int64_t outputCount, tcc_predictor **out) {
  return create(out, [&] {
    Module &module = unwrap(handle);
    return new tcc_predictor{
        Predictor::of(module, layoutOf(module, chosenOutputs(outputs, outputCount)))};
  });
}

tcc_status tcc_predictor_from_instance(const tcc_model_descriptor *descriptor,
                                       tcc_instance *instance, const int64_t *outputs,
                                       int64_t outputCount, tcc_predictor **out) {
  return create(out, [&] {
    const ModelCalls calls(*ModelLibrary::of(*required(descriptor, "descriptor")).descriptor);
    auto call = [calls, used = required(instance, "instance")](const std::vector<Tensor> &inputs) {
      return calls.runAfresh(used, inputs);
    };
    return new tcc_predictor{{SampleLayout(calls, chosenOutputs(outputs, outputCount)), call}};
  });
}

void tcc_predictor_close(tcc_predictor *predictor) { delete predictor; }

int tcc_predictor_has_batch_axis(const tcc_predictor *handle) {
  return handle && handle->predictor.layout.hasBatchAxis;
}

int64_t tcc_predictor_fixed_batch(const tcc_predictor *handle) {
  return handle ? handle->predictor.layout.fixedBatch.value_or(0) : 0;
}

tcc_status tcc_predict(tcc_predictor *handle, tcc_tensor *const *inputs, int64_t inputCount,
                       tcc_tensor **outputs, int64_t outputCount) {
  return guard([&] {
    const Predictor &predictor = required(handle, "predictor")->predictor;
    if (outputCount != std::ssize(predictor.layout.results))
      throw Error("output_count must be " + std::to_string(predictor.layout.results.size()));
    std::fill_n(required(outputs, "outputs"), outputCount, nullptr);
    std::vector<std::unique_ptr<tcc_tensor>> results;
    for (const Tensor &result :
         predictor.run(predictor.layout.conform(unwrapAll(inputs, inputCount, "inputs"))))
      results.emplace_back(wrap(result));
    for (std::unique_ptr<tcc_tensor> &result : results)
      *outputs++ = result.release();
  });
}
