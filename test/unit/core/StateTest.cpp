#include "test/unit/core/Core.h"

#include <gtest/gtest.h>

namespace {

void accumulate(void *const *arguments, int64_t, void *) {
  auto *sum = static_cast<float *>(arguments[1]);
  *sum += *static_cast<float *>(arguments[0]);
  *static_cast<float *>(arguments[2]) = *sum;
}

/// Its parameter is where the sum lies, which decides how the state is cleared.
class State : public testing::TestWithParam<int64_t> {
protected:
  void SetUp() override {
    for (tcc_instance **instance : {&first, &second})
      ASSERT_EQ(tccCreate(&program, nullptr, instance), TCC_OK);
  }

  void TearDown() override {
    tccDestroy(first);
    tccDestroy(second);
  }

  float add(tcc_instance *instance, float x) {
    float y = 0;
    const void *input = &x;
    void *output = &y;
    EXPECT_EQ(tccRun(&program, instance, 1, &input, &output), TCC_OK) << tccLastError(instance);
    return y;
  }

  const float weights[2] = {0, 100};
  const tcc_port port = {"x", TCC_F32, 0, nullptr, false, sizeof(float)};
  const TccArgument arguments[3] = {
      {TccBaseFirstPort, 0}, {TccBaseState, GetParam()}, {TccBaseFirstPort + 1, 0}};
  const TccStep step = {TccStepLaunch, accumulate, 1, 3, 1, arguments};
  const TccPlan plan = {1, 1, &step};
  const TccInitialState initial = {GetParam(), sizeof(float), sizeof(float)};
  const TccState state = {GetParam() + 64, 1, &initial};
  const TccProgram program = {.info = {"test", "any", 1, &port, 1, &port},
                              .weights = weights,
                              .planCount = 1,
                              .plans = &plan,
                              .state = &state};
  tcc_instance *first = nullptr, *second = nullptr;
};

TEST_P(State, LastsInOneInstanceUntilItIsReset) {
  EXPECT_EQ(add(first, 1), 101);
  EXPECT_EQ(add(first, 2), 103);
  EXPECT_EQ(add(second, 5), 105);
  ASSERT_EQ(tccResetState(&program, first), TCC_OK);
  EXPECT_EQ(add(first, 1), 101);
  EXPECT_EQ(add(second, 5), 110);
}

TEST_P(State, IsCopiedWithItsZeros) {
  EXPECT_EQ(add(first, -100), 0);
  ASSERT_EQ(tccCopyState(&program, second, first), TCC_OK);
  EXPECT_EQ(add(second, 3), 3);
  ASSERT_EQ(tccCopyState(&program, first, second), TCC_OK);
  ASSERT_EQ(tccCopyState(&program, first, first), TCC_OK);
  EXPECT_EQ(add(first, 4), 7);
}

TEST_P(State, SurvivesARefusedCall) {
  EXPECT_EQ(add(first, 1), 101);
  EXPECT_EQ(tccCopyState(&program, first, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(tccRun(&program, first, 1, nullptr, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(add(first, 1), 102);
}

INSTANTIATE_TEST_SUITE_P(Sizes, State, testing::Values(0, 1 << 20));

} // namespace
