#include "runtime/io/ModelRewriting.h"
#include "runtime/module/Handles.h"
#include "runtime/module/Loss.h"

using namespace tcc;
using namespace tcc::capi;

namespace {

/// Checks the tensors that a caller has given for results, before anything changes.
void checkPlaces(const std::string &role, const std::vector<Slot> &slots,
                 const std::vector<Extents> &shapes, tcc_tensor **places, int64_t count) {
  checkCount(slots, count, role);
  requiredArray(places, count, role.c_str());
  for (int64_t i = 0; i < count; ++i)
    if (places[i])
      checkTensor(role, slots[i].port, shapes[i], unwrap(places[i]));
}

void deliver(const Tensor &result, tcc_tensor *&place) {
  if (place)
    unwrap(place).write(result.dtype(), result.data());
  else
    place = wrap(result);
}

} // namespace

tcc_module::tcc_module(std::shared_ptr<Module> wrapped)
    : module(std::move(wrapped)), inputs(portsOf(module->signature.inputs)),
      outputs(portsOf(module->signature.outputs)),
      parameters(portsOf(module->signature.parameters)),
      buffers(portsOf(module->signature.buffers)) {
  const tcc_training_info &step = module->signature.info;
  info = {.batch = step.batch,
          .has_training_mode = step.has_training_mode,
          .input_count = std::ssize(inputs),
          .inputs = inputs.data(),
          .output_count = std::ssize(outputs),
          .outputs = outputs.data(),
          .parameter_count = std::ssize(parameters),
          .parameters = parameters.data(),
          .buffer_count = std::ssize(buffers),
          .buffers = buffers.data(),
          .layer_count = step.layer_count,
          .forward_layer_count = step.forward_layer_count,
          .layers = step.layers};
}

tcc_status tcc_module_open(const char *path, const tcc_instance_options *options,
                           tcc_module **out) {
  return create(out, [&] {
    const ModelLibrary library = ModelLibrary::load(required(path, "path"));
    return new tcc_module(inFile(path, [&] { return std::make_shared<Module>(library, options); }));
  });
}

tcc_status tcc_module_from_descriptor(const tcc_model_descriptor *descriptor,
                                      const tcc_instance_options *options, tcc_module **out) {
  return create(out, [&] {
    const ModelLibrary library = ModelLibrary::of(*required(descriptor, "descriptor"));
    return new tcc_module(std::make_shared<Module>(library, options));
  });
}

tcc_status tcc_module_clone(const tcc_module *module, int32_t share,
                            const tcc_instance_options *options, tcc_module **out) {
  return create(out, [&] {
    if (share & ~(TCC_SHARE_WEIGHTS | TCC_SHARE_GRADIENTS))
      throw Error("share must be 0, or a sum of TCC_SHARE_WEIGHTS and TCC_SHARE_GRADIENTS");
    return new tcc_module(std::make_shared<Module>(unwrap(module), share & TCC_SHARE_WEIGHTS,
                                                   share & TCC_SHARE_GRADIENTS, options));
  });
}

void tcc_module_close(tcc_module *module) { delete module; }

const tcc_module_info *tcc_module_get_info(const tcc_module *module) {
  return module ? &module->info : nullptr;
}

void tcc_module_set_training(tcc_module *module, int training) {
  if (module)
    module->module->training = training;
}

int tcc_module_is_training(const tcc_module *module) { return module && module->module->training; }

void tcc_module_seed(tcc_module *module, int64_t seed) {
  if (module)
    module->module->seed(seed);
}

tcc_status tcc_module_forward(tcc_module *handle, tcc_tensor *const *inputs, int64_t inputCount,
                              tcc_tensor **outputs, int64_t outputCount) {
  return guard([&] {
    Module &module = unwrap(handle);
    checkCount(module.signature.inputs, inputCount, "input");
    std::vector<Tensor> tensors;
    for (int64_t i = 0; i < inputCount; ++i)
      tensors.push_back(unwrap(required(inputs, "inputs")[i]));
    checkPlaces("output", module.signature.outputs, module.signature.shapesFor(tensors).outputs,
                outputs, outputCount);
    for (const Tensor &result : module.forward(tensors))
      deliver(result, *outputs++);
  });
}

tcc_status tcc_module_backward(tcc_module *handle, int32_t parts,
                               tcc_tensor *const *outputGradients, int64_t outputCount,
                               tcc_tensor **inputGradients, int64_t inputCount) {
  return guard([&] {
    Module &module = unwrap(handle);
    if (parts < TCC_BACKWARD_INPUTS || parts > TCC_BACKWARD_ALL)
      throw Error("parts must be TCC_BACKWARD_INPUTS, TCC_BACKWARD_PARAMETERS or TCC_BACKWARD_ALL");
    const StepShapes &shapes = module.savedShapes();
    checkCount(module.signature.outputs, outputCount, "output gradient");
    Module::OptionalTensors given(outputCount);
    for (int64_t i = 0; i < outputCount; ++i)
      if (required(outputGradients, "output_gradients")[i])
        given[i] = unwrap(outputGradients[i]);
    if (parts & TCC_BACKWARD_INPUTS)
      checkPlaces("input gradient", module.signature.inputs, shapes.inputs, inputGradients,
                  inputCount);

    const auto results =
        module.backward(given, parts & TCC_BACKWARD_INPUTS, parts & TCC_BACKWARD_PARAMETERS);
    for (size_t i = 0; i < results.size(); ++i)
      if (results[i])
        deliver(*results[i], inputGradients[i]);
  });
}

tcc_status tcc_module_zero_gradients(tcc_module *module) {
  return guard([&] { unwrap(module).zeroGradients(); });
}

tcc_status tcc_module_clip_gradients(tcc_module *module, double maxNorm, double *norm) {
  return guard([&] {
    const double before = unwrap(module).clipGradients(maxNorm);
    if (norm)
      *norm = before;
  });
}

void tcc_module_clear_state(tcc_module *module) {
  if (module)
    module->module->clearState();
}

tcc_status tcc_module_get(const tcc_module *module, const char *name, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(module).weights->get(required(name, "name"))); });
}

tcc_status tcc_module_get_gradient(const tcc_module *module, const char *name, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(module).gradient(required(name, "name"))); });
}

tcc_status tcc_module_flat_parameters(const tcc_module *module, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(module).weights->flat); });
}

tcc_status tcc_module_flat_gradients(const tcc_module *module, tcc_tensor **out) {
  return create(out, [&] { return wrap(unwrap(module).gradients); });
}

tcc_status tcc_module_set(tcc_module *module, const char *name, const tcc_tensor *value) {
  return guard([&] { unwrap(module).weights->set(required(name, "name"), unwrap(value)); });
}

tcc_status tcc_module_freeze(tcc_module *module, const char *pattern) {
  return guard([&] { unwrap(module).freeze(required(pattern, "pattern")); });
}

tcc_status tcc_module_unfreeze(tcc_module *module, const char *pattern) {
  return guard([&] { unwrap(module).unfreeze(required(pattern, "pattern")); });
}

int tcc_module_is_trainable(const tcc_module *module, const char *name) {
  const int64_t index = module && name ? findSlot(module->module->signature.parameters, name) : -1;
  return index >= 0 && module->module->isTrainable(index);
}

tcc_status tcc_module_set_gradient_scales(tcc_module *module, const char *pattern,
                                          double weightScale, double biasScale) {
  return guard([&] {
    unwrap(module).setGradientScales(required(pattern, "pattern"), weightScale, biasScale);
  });
}

tcc_status tcc_module_load(tcc_module *module, const char *path, const char *key, int partial,
                           const char **report) {
  return guard([&] {
    ModuleWeights &weights = *unwrap(module).weights;
    module->loadReport =
        weights.load(TensorFile::open(required(path, "path")), key ? key : "", partial);
    if (report)
      *report = module->loadReport.c_str();
  });
}

tcc_status tcc_module_save(const tcc_module *module, const char *path) {
  return guard([&] { unwrap(module).weights->save(required(path, "path")); });
}

tcc_status tcc_module_save_model(const tcc_module *module, const char *original, const char *path) {
  return guard([&] {
    rewriteModel(InputFile::open(required(original, "original")),
                 {unwrap(module).weights->stateDict()}, required(path, "path"));
  });
}

const tcc_layer_counters *tcc_module_profile(const tcc_module *module) {
  return module ? module->module->profile() : nullptr;
}

void tcc_module_reset_profile(tcc_module *module) {
  if (module)
    module->module->resetProfile();
}

tcc_status tcc_loss(tcc_loss_kind kind, const tcc_tensor *output, const tcc_tensor *target,
                    double *value, tcc_tensor **gradient) {
  return guard([&] {
    if (kind < TCC_LOSS_CROSS_ENTROPY || kind > TCC_LOSS_L1)
      throw Error("there is no loss with the number " + std::to_string(kind));
    if (gradient && *gradient && unwrap(*gradient).shape() != unwrap(output).shape())
      throw Error("the gradient must be " + formatShape(unwrap(output).shape()) + ", but is " +
                  formatShape(unwrap(*gradient).shape()));
    const Loss loss = computeLoss(LossKind(kind), unwrap(output), unwrap(target));
    *required(value, "loss") = loss.mean();
    if (gradient)
      deliver(loss.gradient, *gradient);
  });
}
