#include "runtime/model/Handle.h"
#include "runtime/storage/Handles.h"

using namespace tcc;
using namespace tcc::capi;

tcc_status tcc_model_open(const char *path, const tcc_instance_options *options, tcc_model **out) {
  return create(out, [&] { return new tcc_model{Model::open(required(path, "path"), options)}; });
}

tcc_status tcc_model_from_descriptor(const tcc_model_descriptor *descriptor,
                                     const tcc_instance_options *options, tcc_model **out) {
  return create(out,
                [&] { return new tcc_model{Model(*required(descriptor, "descriptor"), options)}; });
}

void tcc_model_close(tcc_model *model) { delete model; }

tcc_status tcc_model_entry(const tcc_model *model, const char *name, tcc_model **out) {
  return create(out, [&] {
    return new tcc_model{required(model, "model")->model.entry(required(name, "name"))};
  });
}

tcc_status tcc_model_clone(const tcc_model *model, const tcc_instance_options *options,
                           tcc_model **out) {
  return create(out, [&] { return new tcc_model{required(model, "model")->model.clone(options)}; });
}

tcc_status tcc_model_reset(tcc_model *model) {
  return guard([&] { required(model, "model")->model.reset(); });
}

const tcc_model_info *tcc_model_get_info(const tcc_model *model) {
  return model ? &model->model.info() : nullptr;
}

const tcc_extents_info *tcc_model_get_extents(const tcc_model *model) {
  return model ? model->model.calls.extentsInfo() : nullptr;
}

tcc_status tcc_model_run(tcc_model *handle, tcc_tensor *const *inputs, int64_t inputCount,
                         tcc_tensor **outputs, int64_t outputCount) {
  return guard([&] {
    Model &model = required(handle, "model")->model;
    std::vector<Tensor> tensors, results;
    for (int64_t i = 0; i < inputCount; ++i)
      tensors.push_back(unwrap(required(inputs, "inputs")[i]));
    const CallShapes call = model.shapesFor(tensors);
    if (outputCount != model.info().output_count)
      throw Error("output_count must be " + std::to_string(model.info().output_count));

    for (int64_t i = 0; i < outputCount; ++i) {
      if (required(outputs, "outputs")[i] && model.calls.isHeld(i))
        throw Error("the size of output " + std::to_string(i) +
                    " depends on the data, so it must be NULL");
      results.push_back(outputs[i] ? unwrap(outputs[i]) : model.calls.newOutput(i, call));
    }
    model.run(tensors, results);
    std::vector<std::unique_ptr<tcc_tensor>> created(outputCount);
    for (int64_t i = 0; i < outputCount; ++i)
      if (!outputs[i])
        created[i].reset(wrap(results[i]));
    for (int64_t i = 0; i < outputCount; ++i)
      if (created[i])
        outputs[i] = created[i].release();
  });
}

const tcc_layer_counters *tcc_model_profile(const tcc_model *model) {
  return model ? model->model.profile() : nullptr;
}

void tcc_model_reset_profile(tcc_model *model) {
  if (model)
    model->model.resetProfile();
}
