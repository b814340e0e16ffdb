// test/e2e/training/test_module.py compares the optimizers' numbers with PyTorch's.
#include "runtime/support/TemporaryFolder.h"
#include "test/unit/Expect.h"
#include "test/unit/module/ToyModel.h"

using tcc::check;
using tcc::Tensor;
using tcc::detail::call;

namespace {

using Optimizer = std::unique_ptr<tcc_optimizer, void (*)(tcc_optimizer *)>;

Optimizer adamFor(const Toy &toy, const tcc_adam_options *options = nullptr) {
  return {call<tcc_optimizer *>(tcc_optimizer_adam, toy.handle(), options), tcc_optimizer_close};
}

Optimizer sgdFor(const Toy &toy, const tcc_sgd_options *options = nullptr) {
  return {call<tcc_optimizer *>(tcc_optimizer_sgd, toy.handle(), options), tcc_optimizer_close};
}

void step(Toy &toy, const Optimizer &optimizer, float x) {
  check(tcc_module_zero_gradients(toy.handle()));
  toy.backward(toy.forward({x}));
  check(tcc_optimizer_step(optimizer.get()));
}

} // namespace

TEST(Optimizer, UpdatesEveryTrainableElementOnceOnSeveralThreads) {
  Toy toy(3);
  const tcc_sgd_options options = {sizeof options, 0.25, 0.5};
  const Optimizer sgd = sgdFor(toy, &options);
  check(tcc_module_freeze(toy.handle(), "layer"));
  step(toy, sgd, 1);
  check(tcc_optimizer_set_learning_rate(sgd.get(), 1));
  step(toy, sgd, 1);
  EXPECT_THAT(toy.get("wide").toVector(), testing::Each(-1.75));
  EXPECT_EQ(toy.value("layer.weight"), 2);
  EXPECT_THAT(Tensor(call<tcc_tensor *>(tcc_optimizer_get_state, sgd.get(), "step")).toVector(),
              testing::ElementsAre(0, 0, 2, 0));
  EXPECT_ERROR(toy.backward({1}), "the weights have changed");
}

TEST(Optimizer, ContinuesFromItsSavedState) {
  const tcc::TemporaryFolder folder;
  const std::string path = folder.pathOf("adam.safetensors");
  Toy toy;
  const Optimizer adam = adamFor(toy);
  step(toy, adam, 1);
  check(tcc_optimizer_save(adam.get(), path.c_str()));
  Toy clone(toy, 0);
  const Optimizer restored = adamFor(clone);
  check(tcc_optimizer_load(restored.get(), path.c_str()));
  step(toy, adam, 30);
  step(clone, restored, 30);
  EXPECT_EQ(clone.value("layer.weight"), toy.value("layer.weight"));
  EXPECT_ERROR(check(tcc_optimizer_load(sgdFor(toy).get(), path.c_str())), "another kind");
}

TEST(Optimizer, RefusesBadOptions) {
  const Toy toy;
  tcc_adam_options adam = TCC_ADAM_DEFAULTS;
  adam.beta2 = 1;
  EXPECT_ERROR(adamFor(toy, &adam), "beta2 must be 0 or more and below 1");
  tcc_sgd_options sgd = TCC_SGD_DEFAULTS;
  sgd.nesterov = 1;
  EXPECT_ERROR(sgdFor(toy, &sgd), "needs momentum");
  sgd.size = 0;
  EXPECT_ERROR(sgdFor(toy, &sgd), "size field");
}
