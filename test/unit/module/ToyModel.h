#pragma once

#include "tcc/module.h"
#include "tcc/tcc.hpp"

#include <gmock/gmock.h>

/// A training step written by hand for batches of 4: y = layer.weight * x + layer.bias, with x of
/// Nx1. The buffer `seen` counts samples, and a negative x fails. `wide` is large enough for
/// several threads and has a gradient of 1; `fixed` has none.
extern const tcc_model_descriptor toyModel;
constexpr int64_t wideSize = 100'000;

/// What the step was last given.
struct ToyCall {
  std::vector<float> x, outputGradient;
  tcc_training_settings settings;
  int64_t seenInBackward;
};
extern ToyCall lastCall;

tcc::Tensor column(const std::vector<float> &values);

/// The toy model through the C API. Failures throw.
class Toy {
public:
  explicit Toy(int32_t threads = 1);
  Toy(const Toy &original, int32_t share);

  tcc_module *handle() const { return module.get(); }

  std::vector<float> forward(const std::vector<float> &x);
  std::vector<float> backward(const std::vector<float> &gradient, int32_t parts = TCC_BACKWARD_ALL);

  tcc::Tensor get(const char *name) const;
  /// Of the first element.
  double value(const char *name) const { return get(name).toVector()[0]; }
  double gradient(const char *name) const;

private:
  std::shared_ptr<tcc_module> module;
};
