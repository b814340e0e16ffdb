#include "runtime/support/TemporaryFolder.h"
#include "test/unit/Expect.h"
#include "test/unit/module/ToyModel.h"

using tcc::check;
using tcc::Tensor;
using tcc::detail::call;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(Module, PadsAShortBatch) {
  Toy toy;
  toy.forward({9, 9, 9, 9});
  toy.backward({9, 9, 9, 9}, TCC_BACKWARD_INPUTS);
  EXPECT_THAT(toy.forward({3, 5}), ElementsAre(7, 11));
  EXPECT_THAT(toy.backward({1, 10}), ElementsAre(2, 20));
  EXPECT_THAT(lastCall.x, ElementsAre(3, 5, 3, 3));
  EXPECT_THAT(lastCall.outputGradient, ElementsAre(1, 10, 0, 0));
  EXPECT_EQ(lastCall.settings.samples, 2);
  EXPECT_EQ(toy.gradient("layer.weight"), 53);
}

TEST(Module, SplitsALargeBatchOnlyInEvaluation) {
  Toy toy;
  const std::vector<float> six = {0, 1, 2, 3, 4, 5};
  EXPECT_ERROR(toy.forward(six), "6 samples, but a training step takes 1 to 4");
  tcc_module_set_training(toy.handle(), 0);
  EXPECT_FALSE(tcc_module_is_training(toy.handle()));
  EXPECT_THAT(toy.forward(six), ElementsAre(1, 3, 5, 7, 9, 11));
  EXPECT_ERROR(toy.backward(six), "backward can follow only 1 to 4");
  EXPECT_THAT(toy.forward({}), ElementsAre());
}

TEST(Module, ChangesBuffersOnlyAfterATrainingForwardThatSucceeded) {
  Toy toy;
  toy.forward({1, 2, 3});
  EXPECT_ERROR(toy.forward({-1}), "x is negative");
  EXPECT_ERROR(toy.backward({1}), "call forward first");
  toy.forward({1});
  toy.backward({1});
  EXPECT_EQ(lastCall.seenInBackward, 3);
  tcc_module_set_training(toy.handle(), 0);
  toy.forward({1});
  EXPECT_EQ(toy.value("seen"), 4);
}

TEST(Module, BackwardNeedsACurrentForward) {
  Toy toy;
  EXPECT_ERROR(toy.backward({1}), "call forward first");
  toy.forward({1});
  EXPECT_ERROR(toy.backward({1, 1}), "must be f32 1x1, but is f32 2x1");
  check(tcc_module_set(toy.handle(), "tied.weight", Tensor(TCC_F64, {1}).handle()));
  EXPECT_ERROR(toy.backward({1}), "the weights have changed");
  EXPECT_THAT(toy.forward({1}), ElementsAre(1));
  tcc_module_clear_state(toy.handle());
  EXPECT_ERROR(toy.backward({1}), "call forward first");
  toy.forward({3});
  toy.backward({1});
  EXPECT_EQ(toy.gradient("layer.weight"), 3);
}

TEST(Module, AccumulatesEitherHalfOfBackward) {
  Toy toy;
  toy.forward({3});
  EXPECT_THAT(toy.backward({1}, TCC_BACKWARD_INPUTS), ElementsAre(2));
  EXPECT_EQ(toy.gradient("layer.weight"), 0);
  EXPECT_THAT(toy.backward({1}, TCC_BACKWARD_PARAMETERS), ElementsAre());
  toy.backward({1});
  const Tensor flat(call<tcc_tensor *>(tcc_module_flat_gradients, toy.handle()));
  EXPECT_EQ(flat.size(), wideSize + 3);
  EXPECT_EQ(flat.get({0}), 6);
  EXPECT_EQ(flat.get({1}), 2);
  check(tcc_module_zero_gradients(toy.handle()));
  EXPECT_THAT(flat.toVector(), testing::Each(0));
}

TEST(Module, FreezesAndScales) {
  Toy toy;
  toy.forward({3});
  check(tcc_module_freeze(toy.handle(), "*"));
  check(tcc_module_unfreeze(toy.handle(), "layer"));
  check(tcc_module_set_gradient_scales(toy.handle(), "l?yer", 10, 0.5));
  toy.backward({1});
  EXPECT_EQ(toy.gradient("tied.weight"), 30);
  EXPECT_EQ(toy.gradient("layer.bias"), 0.5);
  EXPECT_EQ(toy.gradient("wide"), 0);
  EXPECT_TRUE(tcc_module_is_trainable(toy.handle(), "layer.bias"));
  EXPECT_FALSE(tcc_module_is_trainable(toy.handle(), "wide"));
  EXPECT_ERROR(check(tcc_module_freeze(toy.handle(), "lay")), "no parameter matches 'lay'");
  EXPECT_ERROR(check(tcc_module_unfreeze(toy.handle(), "fixed")), "frozen when compiling");
}

TEST(Module, ClipsGradients) {
  Toy toy(3);
  toy.forward({3});
  toy.backward({100});
  const double norm = std::sqrt(300 * 300 + 100 * 100 + wideSize);
  EXPECT_DOUBLE_EQ(call<double>(tcc_module_clip_gradients, toy.handle(), 2), norm);
  EXPECT_NEAR(call<double>(tcc_module_clip_gradients, toy.handle(), 5), 2, 1e-6);
  EXPECT_NEAR(toy.gradient("layer.bias"), 200 / norm, 1e-6);
}

TEST(Module, ClonesShareWhatIsAsked) {
  for (int32_t share = 0; share < 4; ++share) {
    Toy toy, clone(toy, share);
    Tensor(call<tcc_tensor *>(tcc_module_flat_parameters, toy.handle())).set({0}, 5);
    EXPECT_THAT(clone.forward({1}), ElementsAre(share & TCC_SHARE_WEIGHTS ? 6 : 3));
    clone.backward({1});
    EXPECT_EQ(toy.value("seen"), share & TCC_SHARE_WEIGHTS ? 1 : 0);
    EXPECT_EQ(toy.gradient("layer.bias"), share & TCC_SHARE_GRADIENTS ? 1 : 0);
  }
}

TEST(Module, SeedsEachTrainingStepAnew) {
  Toy toy;
  auto nextSeed = [&] {
    toy.forward({1});
    return lastCall.settings.seed;
  };
  tcc_module_seed(toy.handle(), 7);
  const int64_t first = nextSeed();
  EXPECT_NE(nextSeed(), first);
  tcc_module_seed(toy.handle(), 7);
  EXPECT_EQ(nextSeed(), first);
}

TEST(Module, LoadsStrictlyOrPartly) {
  const tcc::TemporaryFolder folder;
  const std::string whole = folder.pathOf("whole.pth"), part = folder.pathOf("part.npz");
  Toy saved, toy;
  saved.forward({1, 1});
  saved.get("layer.weight").set({0}, 8);
  check(tcc_module_save(saved.handle(), whole.c_str()));
  EXPECT_TRUE(tcc::Checkpoint(whole).contains("tied.weight"));
  tcc::Saver(part).push("layer.bias", Tensor(TCC_F16, {1})).save();

  EXPECT_ERROR(check(tcc_module_load(toy.handle(), part.c_str(), nullptr, 0, nullptr)), "missing");
  EXPECT_EQ(toy.value("layer.bias"), 1);
  EXPECT_STREQ(call<const char *>(tcc_module_load, toy.handle(), whole.c_str(), nullptr, 0), "");
  EXPECT_THAT(call<const char *>(tcc_module_load, toy.handle(), part.c_str(), nullptr, 1),
              HasSubstr("loaded 1 of"));
  EXPECT_EQ(toy.value("seen"), 2);
  EXPECT_THAT(toy.forward({1}), ElementsAre(8));
}

TEST(Module, ChecksItsArguments) {
  Toy toy;
  const Tensor wrong(TCC_F32, {1, 2}), right = column({1});
  tcc_tensor *input = wrong.handle(), *output = nullptr;
  EXPECT_ERROR(check(tcc_module_forward(toy.handle(), &input, 1, &output, 1)), "must be f32 1x1");
  EXPECT_ERROR(check(tcc_module_forward(toy.handle(), &input, 0, &output, 1)), "needs 1 input");
  EXPECT_ERROR(check(tcc_module_forward(nullptr, &input, 1, &output, 1)), "'module' is null");
  input = right.handle();
  output = wrong.handle();
  EXPECT_ERROR(check(tcc_module_forward(toy.handle(), &input, 1, &output, 1)), "output 'y' must");
  EXPECT_EQ(toy.value("seen"), 0);
  EXPECT_ERROR(toy.get("nothing"), "no parameter or buffer 'nothing'");

  tcc_model_descriptor forInference = toyModel;
  forInference.training = nullptr;
  EXPECT_ERROR(call<tcc_module *>(tcc_module_from_descriptor, &forInference, nullptr), "--train");
}
