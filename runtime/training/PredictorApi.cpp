#include "runtime/support/Text.h"
#include "runtime/training/Handles.h"
#include "tcc/error.h"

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

SampleLayout layoutOf(const tcc_model_info &info, const int64_t *outputs, int64_t count) {
  return {{info.inputs, size_t(info.input_count)},
          {info.outputs, size_t(info.output_count)},
          chosenOutputs(outputs, count)};
}

std::vector<Tensor> runModel(tcc_model *model, const std::vector<Tensor> &inputs) {
  std::vector<std::unique_ptr<tcc_tensor>> owners;
  std::vector<tcc_tensor *> given, results(tcc_model_get_info(model)->output_count);
  for (const Tensor &input : inputs)
    given.push_back(owners.emplace_back(wrap(input)).get());
  owners.reserve(owners.size() + results.size());
  if (const tcc_status status = tcc_model_run(model, given.data(), std::ssize(given),
                                              results.data(), std::ssize(results)))
    throw Failure(status, tcc_last_error());
  for (tcc_tensor *result : results)
    owners.emplace_back(result);
  return unwrapAll(results.data(), std::ssize(results), "outputs");
}

/// The layout has made the inputs dense, and has checked their shapes.
std::vector<Tensor> runInstance(const tcc_model_descriptor *descriptor, tcc_instance *instance,
                                const std::vector<Tensor> &inputs) {
  const tcc_model_info &info = *descriptor->info;
  const int64_t batch = info.inputs[0].batched ? inputs[0].shape()[0] : 1;
  std::vector<Tensor> outputs;
  std::vector<void *> arrays;
  for (const Tensor &input : inputs)
    arrays.push_back(input.data());
  for (const tcc_port &port : std::span(info.outputs, info.output_count))
    arrays.push_back(
        outputs.emplace_back(Tensor::uninitialized(dtypeOf(port), shapeOf(port, batch))).data());
  if (const tcc_status status =
          descriptor->run(instance, batch, arrays.data(), arrays.data() + inputs.size()))
    throw Failure(status, printable(descriptor->last_error(instance)));
  return outputs;
}

} // namespace

tcc_status tcc_predictor_from_model(tcc_model *model, const int64_t *outputs, int64_t outputCount,
                                    tcc_predictor **out) {
  return create(out, [&] {
    const tcc_model_info &info = *tcc_model_get_info(required(model, "model"));
    return new tcc_predictor{
        {layoutOf(info, outputs, outputCount), std::bind_front(runModel, model)}};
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
    const ModelLibrary library = ModelLibrary::of(*required(descriptor, "descriptor"));
    return new tcc_predictor{
        {layoutOf(*library.descriptor->info, outputs, outputCount),
         std::bind_front(runInstance, descriptor, required(instance, "instance"))}};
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
