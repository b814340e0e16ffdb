#include "test/unit/core/Core.h"

#include <gmock/gmock.h>
#include <numeric>

namespace {

using testing::HasSubstr;

/// Each of n tasks fills its scratch memory and its row of the workspace, both of 64 * n bytes.
void spread(void *const *arguments, int64_t task, void *scratch) {
  int64_t count = 16 * *static_cast<int64_t *>(arguments[0]);
  std::fill_n(static_cast<float *>(scratch), count, static_cast<float *>(arguments[1])[task]);
  std::copy_n(static_cast<float *>(scratch), count,
              static_cast<float *>(arguments[2]) + task * count);
}

void sumRows(void *const *arguments, int64_t task, void *) {
  int64_t count = 16 * *static_cast<int64_t *>(arguments[0]);
  const float *row = static_cast<float *>(arguments[1]) + task * count;
  static_cast<float *>(arguments[2])[task] = std::reduce(row, row + count);
}

enum Value : int64_t { N, Zero, Checked, Four, Line, Bytes, RowBytes, WorkspaceBytes };
constexpr TccInstruction instructions[] = {
    {TccConstant, 0},          {TccRequireAtMost, Zero, N, "n is negative"},
    {TccConstant, 4},          {TccConstant, 64},
    {TccMultiply, N, Four},    {TccMultiply, N, Line},
    {TccMultiply, RowBytes, N}};
constexpr int64_t typical[] = {2}, shape[] = {N};
constexpr tcc_extent extent = {"n", 0, 2, INT64_MAX};
constexpr tcc_port port = {"x", TCC_F32, 1, typical, false, 8};
constexpr TccPortSizes sizes[] = {{Bytes, shape}, {Bytes, shape}};
constexpr TccExtents table = {{1, &extent}, std::size(instructions), instructions, typical,
                              sizes,        WorkspaceBytes,          RowBytes,     INT64_MAX};
constexpr TccArgument spreadArguments[] = {
    {TccBaseExtents, Zero}, {TccBaseFirstPort, Zero}, {TccBaseWorkspace, Zero}};
constexpr TccArgument sumArguments[] = {
    {TccBaseExtents, Zero}, {TccBaseWorkspace, Zero}, {TccBaseFirstPort + 1, Zero}};
constexpr TccStep steps[] = {{TccStepLaunch, spread, N, 3, 2, spreadArguments},
                             {TccStepLaunch, sumRows, N, 3, 2, sumArguments}};
constexpr TccPlan plan = {1, 2, steps};
constexpr TccProgram program = {.info = {"test", "any", 1, &port, 1, &port},
                                .workspaceBytes = 256,
                                .scratchBytes = 128,
                                .planCount = 1,
                                .plans = &plan,
                                .extents = &table};

class OpenInstance : public testing::Test {
protected:
  void TearDown() override { tccDestroy(instance); }

  void create() { ASSERT_EQ(tccCreate(&program, &options, &instance), TCC_OK); }

  tcc_status run(int64_t n, const void *input, void *output) {
    return tccRunAt(&program, instance, &n, &input, &output);
  }

  void check(int64_t n) {
    std::vector<float> x(n), y(n);
    std::iota(x.begin(), x.end(), 1);
    ASSERT_EQ(run(n, x.data(), y.data()), TCC_OK) << tccLastError(instance);
    for (int64_t i = 0; i < n; ++i)
      ASSERT_EQ(y[i], 16 * n * x[i]);
  }

  tcc_instance_options options = {sizeof options, 4};
  tcc_instance *instance = nullptr;
  float x[2] = {1, 2}, y[2] = {};
};

TEST_F(OpenInstance, ItsMemoryFollowsTheCalls) {
  create();
  EXPECT_EQ(tccThreads(instance), 4) << "more than the typical call has tasks";
  for (int64_t n : {0, 1, 7, 7, 2, 31, 200, 0, 3, 301})
    check(n);
}

TEST_F(OpenInstance, ARefusedCallLeavesItUsable) {
  create();
  auto refuses = [&](int64_t n, tcc_status status, const char *message) {
    for (int attempt = 0; attempt < 2; ++attempt) {
      EXPECT_EQ(run(n, x, y), status);
      EXPECT_THAT(tccLastError(instance), HasSubstr(message));
    }
    check(5);
  };
  refuses(-1, TCC_ERROR_INVALID_ARGUMENT, "the call has n = -1, but n is negative");
  refuses(int64_t{1} << 40, TCC_ERROR_INVALID_ARGUMENT, "n = 1099511627776, but that is too large");
  refuses(1 << 27, TCC_ERROR_OUT_OF_MEMORY, "n = 134217728, but there is not enough memory");
  EXPECT_EQ(run(1, nullptr, y), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_EQ(tccRunAt(&program, instance, nullptr, nullptr, nullptr), TCC_ERROR_INVALID_ARGUMENT);
}

TEST_F(OpenInstance, OverlapIsJudgedAtTheCallsSize) {
  create();
  EXPECT_EQ(run(1, x, x + 1), TCC_OK);
  EXPECT_EQ(run(2, x, x + 1), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(instance), HasSubstr("overlaps"));
}

TEST_F(OpenInstance, TheCallersWorkspaceNeverGrows) {
  int64_t n = 9, negative = -1;
  EXPECT_EQ(tccWorkspaceBytesFor(&program, 4, &negative), 0);
  EXPECT_EQ(tccWorkspaceBytesFor(&program, 4, typical), tccWorkspaceBytes(&program, 4));
  options.workspace_bytes = tccWorkspaceBytesFor(&program, 4, &n);
  std::vector<char> memory(1 + options.workspace_bytes);
  options.workspace = memory.data() + 1;
  create();
  check(9);
  EXPECT_NE(memory, std::vector<char>(memory.size()));
  EXPECT_EQ(run(10, x, y), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(instance), HasSubstr("n = 10, but the workspace is too small"));
  check(8);
}

TEST_F(OpenInstance, ACallWithoutExtentsHasTheTypicalOnes) {
  create();
  const void *input = x;
  void *output = y;
  EXPECT_EQ(tccRun(&program, instance, 1, &input, &output), TCC_OK);
  EXPECT_THAT(y, testing::ElementsAre(32, 64));
  EXPECT_EQ(tccRun(&program, instance, 2, &input, &output), TCC_ERROR_INVALID_ARGUMENT);
}

TEST_F(OpenInstance, ShapesNeedNoInstance) {
  int64_t n = 11, size = 0, *shapes[] = {&size};
  EXPECT_EQ(tccShapes(&program, nullptr, &n, nullptr, shapes), TCC_OK);
  EXPECT_EQ(size, 11);
  n = -2;
  EXPECT_EQ(tccShapes(&program, nullptr, &n, shapes, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_STREQ(tccLastError(nullptr), "n is negative");
}

TEST(Instructions, AQuotientRoundsDownAndNeverDividesByZero) {
  const TccInstruction quotient = {TccQuotient, 0, 1};
  const TccExtents division = {{2}, 1, &quotient};
  for (auto [a, b, wanted] : {std::tuple<int64_t, int64_t, int64_t>{7, 2, 3},
                              {-7, 2, -4},
                              {-8, 2, -4},
                              {5, 0, 5},
                              {INT64_MIN, -1, INT64_MIN}}) {
    int64_t operands[] = {a, b}, values[3];
    EXPECT_EQ(tccEvaluateExtents(&division, operands, nullptr, values), nullptr);
    EXPECT_EQ(values[2], wanted);
  }
}

} // namespace
