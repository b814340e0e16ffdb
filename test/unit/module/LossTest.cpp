// test/e2e/training/test_module.py compares the losses' numbers with PyTorch's.
#include "test/unit/Expect.h"
#include "test/unit/module/ToyModel.h"

using tcc::Storage;
using tcc::Tensor;

static double lossOf(tcc_loss_kind kind, const Tensor &output, const Tensor &target) {
  double loss = 0;
  tcc::check(tcc_loss(kind, output.handle(), target.handle(), &loss, nullptr));
  return loss;
}

TEST(Loss, RefusesTargetsThatDoNotFit) {
  const Tensor scores(TCC_F32, {2, 3});
  auto classes = [](const std::vector<int64_t> &list) {
    return Tensor(Storage::of(list), {std::ssize(list)});
  };
  EXPECT_DOUBLE_EQ(lossOf(TCC_LOSS_CROSS_ENTROPY, scores, classes({2, -100})), std::log(3));
  EXPECT_ERROR(lossOf(TCC_LOSS_NLL, scores, classes({0, 3})), "target 1 is 3");
  EXPECT_ERROR(lossOf(TCC_LOSS_NLL, scores, classes({-1, 0})), "run from 0 to 2");
  EXPECT_ERROR(lossOf(TCC_LOSS_NLL, scores, classes({0})), "integer classes of shape 2");
  EXPECT_ERROR(lossOf(TCC_LOSS_MSE, scores, Tensor(TCC_F32, {3, 2})), "the same shape");
  EXPECT_ERROR(lossOf(TCC_LOSS_BCE, column({1.5}), column({1})), "takes probabilities");
  EXPECT_ERROR(lossOf(99, scores, scores), "no loss with the number 99");
}
