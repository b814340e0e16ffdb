#include "test/unit/core/Core.h"

#include <gmock/gmock.h>

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

float &at(void *const *arguments, int index) { return *static_cast<float *>(arguments[index]); }

void multiply(void *const *arguments, int64_t, void *) {
  at(arguments, 2) = at(arguments, 0) * at(arguments, 1);
}

void addProduct(void *const *arguments, int64_t, void *) {
  at(arguments, 2) += at(arguments, 0) * at(arguments, 1);
}

void flagNegative(void *const *arguments, int64_t, void *) {
  *static_cast<char *>(arguments[1]) = at(arguments, 0) < 0;
}

/// The step of y = b * (a * x), with a second input that nothing reads.
enum Array { X, Unused, Y, A, B, Dy, Dx, DUnused, Da, Db, ArrayCount };

constexpr tcc_training_array scalar(int64_t role) {
  return {{"", TCC_F32, 0, nullptr, false, sizeof(float)}, role, -1};
}
constexpr tcc_training_array descriptions[] = {scalar(TCC_ROLE_INPUT),
                                               scalar(TCC_ROLE_INPUT),
                                               scalar(TCC_ROLE_OUTPUT),
                                               scalar(TCC_ROLE_PARAMETER),
                                               scalar(TCC_ROLE_PARAMETER),
                                               scalar(TCC_ROLE_OUTPUT_GRADIENT),
                                               scalar(TCC_ROLE_INPUT_GRADIENT),
                                               scalar(TCC_ROLE_INPUT_GRADIENT),
                                               scalar(TCC_ROLE_PARAMETER_GRADIENT),
                                               scalar(TCC_ROLE_PARAMETER_GRADIENT)};

constexpr TccArgument of(Array array) { return {TccBaseFirstPort + int64_t{array}, 0}; }
constexpr TccArgument hidden = {TccBaseWorkspace, 0}, dHidden = {TccBaseWorkspace, 4},
                      flag = {TccBaseWorkspace, 8};
constexpr TccArgument arguments[][3] = {{of(X), flag},
                                        {of(A), of(X), hidden},
                                        {of(B), hidden, of(Y)},
                                        {of(Dy), hidden, of(Db)},
                                        {of(Dy), of(B), dHidden},
                                        {dHidden, of(X), of(Da)},
                                        {dHidden, of(A), of(Dx)}};
constexpr int64_t needsDHidden[] = {5};
constexpr TccStep steps[] = {
    {TccStepLaunch, flagNegative, 1, 2, 1, arguments[0], nullptr, 0},
    {TccStepCheck, nullptr, 0, 1, 1, &flag, "x is negative", 0},
    {TccStepLaunch, multiply, 1, 3, 2, arguments[1], nullptr, 0},
    {TccStepLaunch, multiply, 1, 3, 2, arguments[2], nullptr, 0},
    {TccStepLaunch, addProduct, 1, 3, 2, arguments[3], nullptr, 1},
    {TccStepLaunch, multiply, 1, 3, 2, arguments[4], nullptr, 2},
    {TccStepLaunch, addProduct, 1, 3, 2, arguments[5], nullptr, 3, 1, needsDHidden},
    {TccStepLaunch, multiply, 1, 3, 2, arguments[6], nullptr, 3, 1, needsDHidden}};
constexpr TccPlan plan = {1, std::size(steps), steps};
constexpr float weights[] = {3, 5};
constexpr int64_t initialOffsets[] = {-1, -1, -1, 0, 4, -1, -1, -1, -1, -1};
constexpr TccTraining training = {
    {1, false, ArrayCount, descriptions, 4, 1},
    {{.input_count = ArrayCount, .layer_count = 4}, weights, 64, 0, 1, &plan},
    4,
    initialOffsets};

class Training : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_EQ(tccCreateTraining(&training, nullptr, &instance), TCC_OK);
    for (int i = 0; i < ArrayCount; ++i)
      arrays[i] = &values[i];
  }
  void TearDown() override { tccDestroy(instance); }

  tcc_status forward() { return tccForward(&training, instance, arrays); }
  tcc_status backward() { return tccBackward(&training, instance, arrays); }

  std::vector<int64_t> calls() const {
    const tcc_layer_counters *layers = tccProfile(instance, 0);
    return {layers[0].calls, layers[1].calls, layers[2].calls, layers[3].calls};
  }

  tcc_instance *instance = nullptr;
  float values[ArrayCount] = {2, 0, 0, 3, 5, 7};
  void *arrays[ArrayCount] = {};
};

TEST_F(Training, BackwardMayFollowForwardMoreThanOnce) {
  ASSERT_EQ(forward(), TCC_OK);
  EXPECT_EQ(values[Y], 30);
  EXPECT_THAT(calls(), ElementsAre(1, 0, 0, 0));
  for (float times : {1, 2}) {
    ASSERT_EQ(backward(), TCC_OK);
    EXPECT_THAT((std::vector{values[Dx], values[Da], values[Db]}),
                ElementsAre(105, 70 * times, 42 * times));
  }
  EXPECT_THAT(calls(), ElementsAre(1, 2, 2, 2));
}

TEST_F(Training, RunsOnlyWhatTheWantedGradientsNeed) {
  arrays[Dx] = arrays[DUnused] = arrays[Da] = nullptr;
  ASSERT_EQ(forward(), TCC_OK);
  ASSERT_EQ(backward(), TCC_OK);
  EXPECT_THAT(calls(), ElementsAre(1, 1, 0, 0));
  arrays[Db] = nullptr;
  arrays[Da] = &values[Da];
  ASSERT_EQ(backward(), TCC_OK);
  EXPECT_THAT(calls(), ElementsAre(1, 1, 1, 1)) << "a layer counts though its last step is skipped";
  EXPECT_THAT((std::vector{values[Dx], values[Da], values[Db]}), ElementsAre(0, 70, 42));
}

TEST_F(Training, BackwardNeedsAForwardThatSucceeded) {
  EXPECT_EQ(backward(), TCC_ERROR_INVALID_ARGUMENT);
  ASSERT_EQ(forward(), TCC_OK);
  values[X] = -1;
  EXPECT_EQ(forward(), TCC_ERROR_INVALID_VALUE);
  EXPECT_STREQ(tccLastError(instance), "x is negative");
  EXPECT_EQ(backward(), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(instance), HasSubstr("must follow"));
}

TEST_F(Training, RefusesMissingArraysBeforeWritingAny) {
  arrays[Dy] = nullptr;
  ASSERT_EQ(forward(), TCC_OK);
  EXPECT_EQ(backward(), TCC_ERROR_INVALID_ARGUMENT);
  arrays[Dy] = &values[Dy];
  arrays[DUnused] = nullptr;
  EXPECT_EQ(backward(), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(instance), HasSubstr("all be NULL"));
  EXPECT_EQ(values[Db], 0);
  arrays[B] = nullptr;
  EXPECT_EQ(forward(), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(tccForward(&training, instance, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(tccForward(&training, nullptr, arrays), TCC_ERROR_INVALID_ARGUMENT);
}

TEST_F(Training, OnlyParametersHaveInitialValues) {
  EXPECT_EQ(tccInitialValue(&training, instance, B), &weights[1]);
  for (int64_t array : {-1, int{X}, int{ArrayCount}})
    EXPECT_EQ(tccInitialValue(&training, instance, array), nullptr);
}

} // namespace
