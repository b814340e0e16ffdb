#include "runtime/module/Handles.h"
#include "runtime/module/Optimizer.h"
#include "runtime/support/Options.h"
#include "runtime/support/Text.h"

using namespace tcc;
using namespace tcc::capi;

tcc_status tcc_optimizer_sgd(tcc_module *module, const tcc_sgd_options *options,
                             tcc_optimizer **out) {
  return create(out, [&] {
    return new tcc_optimizer{
        {required(module, "module")->module, readOptions(options, TCC_SGD_DEFAULTS)}};
  });
}

tcc_status tcc_optimizer_adam(tcc_module *module, const tcc_adam_options *options,
                              tcc_optimizer **out) {
  return create(out, [&] {
    return new tcc_optimizer{
        {required(module, "module")->module, readOptions(options, TCC_ADAM_DEFAULTS)}};
  });
}

void tcc_optimizer_close(tcc_optimizer *optimizer) { delete optimizer; }

tcc_status tcc_optimizer_step(tcc_optimizer *handle) {
  return guard([&] { required(handle, "optimizer")->optimizer.step(); });
}

double tcc_optimizer_learning_rate(const tcc_optimizer *handle) {
  return handle ? handle->optimizer.learningRate() : 0;
}

tcc_status tcc_optimizer_set_learning_rate(tcc_optimizer *handle, double rate) {
  return guard([&] { required(handle, "optimizer")->optimizer.setLearningRate(rate); });
}

int64_t tcc_optimizer_state_count(const tcc_optimizer *handle) {
  return handle ? std::ssize(handle->optimizer.state()) : 0;
}

const char *tcc_optimizer_state_name(const tcc_optimizer *handle, int64_t index) {
  if (index < 0 || index >= tcc_optimizer_state_count(handle))
    return nullptr;
  return std::next(handle->optimizer.state().begin(), index)->first.c_str();
}

tcc_status tcc_optimizer_get_state(const tcc_optimizer *handle, const char *name,
                                   tcc_tensor **out) {
  return create(out, [&] {
    const auto &state = required(handle, "optimizer")->optimizer.state();
    if (!state.contains(required(name, "name")))
      throw Failure(TCC_ERROR_NOT_FOUND, "the optimizer has no state called " + quote(name));
    return wrap(state.at(name));
  });
}

tcc_status tcc_optimizer_save(const tcc_optimizer *handle, const char *path) {
  return guard([&] { required(handle, "optimizer")->optimizer.save(required(path, "path")); });
}

tcc_status tcc_optimizer_load(tcc_optimizer *handle, const char *path) {
  return guard([&] {
    required(handle, "optimizer")->optimizer.load(TensorFile::open(required(path, "path")));
  });
}
