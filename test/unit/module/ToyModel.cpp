#include "test/unit/module/ToyModel.h"

using tcc::check;
using tcc::Tensor;
using tcc::detail::call;

ToyCall lastCall;

struct tcc_instance {
  int32_t threads;
};

namespace {

constexpr int64_t batch = 4, ones[] = {1, 1}, wide[] = {wideSize}, three[] = {3};
enum { X, Y, Settings, Weight, Tied, Bias, Wide, Fixed, Seen, NextSeen };
enum { DY = NextSeen + 1, DX, Scales, DWeight, DBias, DWide };

constexpr tcc_port scalar(const char *name) { return {name, TCC_F32, 1, ones, 0, 4}; }
constexpr tcc_port sample(const char *name) { return {name, TCC_F32, 2, ones, 1, 4}; }
constexpr tcc_port widePort = {"wide", TCC_F32, 1, wide, 0, 4 * wideSize};
constexpr tcc_port seenPort = {"seen", TCC_I64, 0, nullptr, 0, 8};

const tcc_training_array arrays[] = {
    {sample("x"), TCC_ROLE_INPUT, -1},
    {sample("y"), TCC_ROLE_OUTPUT, -1},
    {{"settings", TCC_I64, 1, three, 0, 24}, TCC_ROLE_SETTINGS, -1},
    {scalar("layer.weight"), TCC_ROLE_PARAMETER, -1},
    {scalar("tied.weight"), TCC_ROLE_ALIAS, Weight},
    {scalar("layer.bias"), TCC_ROLE_PARAMETER, -1},
    {widePort, TCC_ROLE_PARAMETER, -1},
    {scalar("fixed"), TCC_ROLE_PARAMETER, -1},
    {seenPort, TCC_ROLE_BUFFER, -1},
    {seenPort, TCC_ROLE_NEW_BUFFER, Seen},
    {sample("y"), TCC_ROLE_OUTPUT_GRADIENT, Y},
    {sample("x"), TCC_ROLE_INPUT_GRADIENT, X},
    {{"scales", TCC_F32, 1, three, 0, 12}, TCC_ROLE_GRADIENT_SCALES, -1},
    {scalar("layer.weight"), TCC_ROLE_PARAMETER_GRADIENT, Weight},
    {scalar("layer.bias"), TCC_ROLE_PARAMETER_GRADIENT, Bias},
    {widePort, TCC_ROLE_PARAMETER_GRADIENT, Wide},
};

const void *initialValue(const tcc_instance *, int64_t array) {
  static const float two = 2, one = 1;
  static const std::vector<int64_t> zeros(wideSize);
  if (array == Wide || array == Seen)
    return zeros.data();
  return array == Weight ? &two : &one;
}

tcc_status forward(tcc_instance *, void *const *given) {
  auto at = [&](int array) { return static_cast<float *>(given[array]); };
  lastCall.x.assign(at(X), at(X) + batch);
  lastCall.settings = *static_cast<tcc_training_settings *>(given[Settings]);
  *static_cast<int64_t *>(given[NextSeen]) =
      *static_cast<int64_t *>(given[Seen]) + lastCall.settings.samples;
  for (int i = 0; i < batch; ++i)
    at(Y)[i] = *at(Weight) * at(X)[i] + *at(Bias);
  return std::ranges::min(lastCall.x) < 0 ? TCC_ERROR_INVALID_VALUE : TCC_OK;
}

tcc_status backward(tcc_instance *, void *const *given) {
  auto at = [&](int array) { return static_cast<float *>(given[array]); };
  lastCall.outputGradient.assign(at(DY), at(DY) + batch);
  lastCall.seenInBackward = *static_cast<int64_t *>(given[Seen]);
  for (int i = 0; i < batch; ++i) {
    if (at(DX))
      at(DX)[i] = at(DY)[i] * *at(Weight);
    if (at(DWeight))
      *at(DWeight) += at(Scales)[0] * at(DY)[i] * at(X)[i];
    if (at(DBias))
      *at(DBias) += at(Scales)[1] * at(DY)[i];
  }
  for (int i = 0; i < wideSize && at(DWide); ++i)
    at(DWide)[i] += at(Scales)[2];
  return TCC_OK;
}

const tcc_training_info info = {batch, 1, std::ssize(arrays), arrays};
const tcc_training_descriptor training = {
    .info = &info,
    .create = [](const tcc_instance_options *options, tcc_instance **instance) -> tcc_status {
      *instance = new tcc_instance{options->threads};
      return TCC_OK;
    },
    .workspace_bytes = [](int32_t) -> size_t { return 64; },
    .initial_value = initialValue,
    .forward = forward,
    .backward = backward};

} // namespace

const tcc_model_descriptor toyModel = {
    .abi_version = TCC_MODEL_ABI_VERSION,
    .size = sizeof toyModel,
    .destroy = [](tcc_instance *instance) { delete instance; },
    .last_error = [](const tcc_instance *) { return "x is negative"; },
    .threads = [](const tcc_instance *instance) { return instance->threads; },
    .training = &training};

Tensor column(const std::vector<float> &values) {
  return {tcc::Storage::of(values), {std::ssize(values), 1}};
}

Toy::Toy(int32_t threads) {
  const tcc_instance_options options = {sizeof options, threads};
  module = {call<tcc_module *>(tcc_module_from_descriptor, &toyModel, &options), tcc_module_close};
}

Toy::Toy(const Toy &original, int32_t share)
    : module(call<tcc_module *>(tcc_module_clone, original.handle(), share, nullptr),
             tcc_module_close) {}

std::vector<float> Toy::forward(const std::vector<float> &x) {
  const Tensor given = column(x);
  tcc_tensor *input = given.handle(), *output = nullptr;
  check(tcc_module_forward(handle(), &input, 1, &output, 1));
  return Tensor(output).toVector<float>();
}

std::vector<float> Toy::backward(const std::vector<float> &gradient, int32_t parts) {
  const Tensor given = column(gradient);
  tcc_tensor *ofOutput = given.handle(), *ofInput = nullptr;
  check(tcc_module_backward(handle(), parts, &ofOutput, 1, &ofInput, 1));
  return ofInput ? Tensor(ofInput).toVector<float>() : std::vector<float>();
}

Tensor Toy::get(const char *name) const {
  return Tensor(call<tcc_tensor *>(tcc_module_get, handle(), name));
}

double Toy::gradient(const char *name) const {
  return Tensor(call<tcc_tensor *>(tcc_module_get_gradient, handle(), name)).get({0});
}
