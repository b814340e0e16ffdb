#include "test/unit/core/Core.h"

#include <gmock/gmock.h>
#include <numeric>
#include <thread>

namespace {

using testing::HasSubstr;

/// y = x * weight over samples of one float, through the workspace; a negative x fails a check.
void scale(void *const *arguments, int64_t task, void *scratch) {
  EXPECT_EQ(reinterpret_cast<uintptr_t>(scratch) % 64, 0);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(arguments[2]) % 64, 0);
  auto *own = static_cast<float *>(scratch);
  *own = static_cast<float *>(arguments[0])[task] * *static_cast<float *>(arguments[1]);
  static_cast<float *>(arguments[2])[task] = *own;
}

void flagNegative(void *const *arguments, int64_t, void *) {
  *static_cast<char *>(arguments[1]) = *static_cast<float *>(arguments[0]) < 0;
}

void copy(void *const *arguments, int64_t task, void *) {
  static_cast<float *>(arguments[1])[task] = static_cast<float *>(arguments[0])[task];
}

constexpr float weights[] = {0, 2};
constexpr int64_t one[] = {1};
constexpr tcc_port port = {"x", TCC_F32, 1, one, true, sizeof(float)};
constexpr TccArgument scaleArguments[] = {
    {TccBaseFirstPort, 0}, {TccBaseWeights, 4}, {TccBaseWorkspace, 0}};
constexpr TccArgument flagArguments[] = {{TccBaseWorkspace, 0}, {TccBaseWorkspace, 64}};
constexpr TccArgument copyArguments[] = {{TccBaseWorkspace, 0}, {TccBaseFirstPort + 1, 0}};

template <int64_t Batch, int64_t FirstLayer>
constexpr TccStep steps[] = {
    {TccStepLaunch, scale, Batch, 3, 2, scaleArguments, nullptr, FirstLayer},
    {TccStepLaunch, flagNegative, 1, 2, 1, flagArguments, nullptr, FirstLayer},
    {TccStepCheck, nullptr, 0, 1, 1, flagArguments + 1, "x is negative", FirstLayer},
    {TccStepLaunch, copy, Batch, 2, 1, copyArguments, nullptr, FirstLayer + 1}};
constexpr TccPlan plans[] = {{8, 4, steps<8, 0>}, {1, 4, steps<1, 2>}};

class Instance : public testing::Test {
protected:
  void SetUp() override { unsetenv("TCC_NUM_THREADS"); }
  void TearDown() override { tccDestroy(instance); }

  tcc_status create() {
    tccDestroy(instance);
    return tccCreate(&program, &options, &instance);
  }

  tcc_status run(tcc_instance *on, int64_t batch, const void *input, void *output) {
    return tccRun(&program, on, batch, &input, &output);
  }

  void checkBatch(tcc_instance *on, int64_t batch) {
    std::vector<float> x(batch), y(batch);
    std::iota(x.begin(), x.end(), 1);
    ASSERT_EQ(run(on, batch, x.data(), y.data()), TCC_OK);
    for (int64_t i = 0; i < batch; ++i)
      ASSERT_EQ(y[i], 2 * x[i]);
  }

  TccProgram program = {{"test", "any", 1, &port, 1, &port, true}, weights, 128, 64, 2, plans};
  tcc_instance_options options = {sizeof options};
  tcc_instance *instance = nullptr;
  float x = 1, y = 0;
};

TEST_F(Instance, CoversAnyBatchWithItsPlans) {
  options.threads = 3;
  ASSERT_EQ(create(), TCC_OK);
  for (int64_t batch = 0; batch < 20; ++batch)
    checkBatch(instance, batch);
}

TEST_F(Instance, AFailedCheckStopsOnlyThatCall) {
  ASSERT_EQ(create(), TCC_OK);
  x = -1;
  EXPECT_EQ(run(instance, 1, &x, &y), TCC_ERROR_INVALID_VALUE);
  EXPECT_STREQ(tccLastError(instance), "x is negative");
  EXPECT_EQ(y, 0);
  checkBatch(instance, 3);
}

TEST_F(Instance, RefusesBadCalls) {
  ASSERT_EQ(create(), TCC_OK);
  auto refusal = [&](int64_t batch, const void *input, void *output) {
    EXPECT_EQ(run(instance, batch, input, output), TCC_ERROR_INVALID_ARGUMENT);
    return tccLastError(instance);
  };
  EXPECT_THAT(refusal(-1, &x, &y), HasSubstr("negative"));
  EXPECT_THAT(refusal(INT64_MAX, &x, &y), HasSubstr("too large"));
  EXPECT_THAT(refusal(1, nullptr, &y), HasSubstr("NULL"));
  EXPECT_THAT(refusal(1, &x, &x), HasSubstr("overlaps"));
  program.info.has_runtime_batch = false;
  EXPECT_THAT(refusal(2, &x, &y), HasSubstr("fixed shapes"));
  EXPECT_EQ(run(nullptr, 1, &x, &y), TCC_ERROR_INVALID_ARGUMENT);

  TccProgram other = program;
  EXPECT_EQ(tccRun(&other, instance, 1, nullptr, nullptr), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(instance), HasSubstr("another model"));
}

TEST_F(Instance, RefusesASecondCallAtOnce) {
  options.threads = 2;
  static tcc_status nested;
  static const TccProgram *running;
  running = &program;
  options.parallel_for_context = &instance;
  options.parallel_for = [](void *context, int32_t count, void (*item)(void *, int32_t),
                            void *work) {
    void *none = nullptr;
    nested = tccRun(running, *static_cast<tcc_instance **>(context), 0, &none, &none);
    for (int32_t i = 0; i < count; ++i)
      item(work, i);
  };
  ASSERT_EQ(create(), TCC_OK);
  checkBatch(instance, 8);
  EXPECT_EQ(nested, TCC_ERROR_BUSY);
}

TEST_F(Instance, UsesTheCallersWorkspaceAtAnyAddress) {
  options.threads = 2;
  options.workspace_bytes = tccWorkspaceBytes(&program, 2);
  for (size_t offset : {0, 1, 63}) {
    std::vector<char> memory(offset + options.workspace_bytes);
    options.workspace = memory.data() + offset;
    ASSERT_EQ(create(), TCC_OK);
    checkBatch(instance, 9);
    EXPECT_NE(memory, std::vector<char>(memory.size()));
  }
  --options.workspace_bytes;
  EXPECT_EQ(create(), TCC_ERROR_INVALID_ARGUMENT);
  EXPECT_THAT(tccLastError(nullptr), HasSubstr("too small"));
}

TEST_F(Instance, ChoosesItsThreads) {
  auto threads = [&] { return create() == TCC_OK ? tccThreads(instance) : -1; };
  EXPECT_EQ(threads(), std::min(tccUsableCpus(), 8));
  setenv("TCC_NUM_THREADS", "5", 1);
  EXPECT_EQ(threads(), 5);
  for (const char *bad : {"two", "-1", "3x", "99999999999999999999"}) {
    setenv("TCC_NUM_THREADS", bad, 1);
    EXPECT_EQ(threads(), -1);
    EXPECT_THAT(tccLastError(nullptr), HasSubstr("TCC_NUM_THREADS"));
  }
  options.threads = 100;
  EXPECT_EQ(threads(), 8) << "no step has more tasks";
  options.threads = -1;
  EXPECT_EQ(threads(), -1);
}

TEST_F(Instance, TakesOptionsOfOtherReleases) {
  options.size = offsetof(tcc_instance_options, workspace);
  options.workspace = &x;
  EXPECT_EQ(create(), TCC_OK) << "fields beyond the size are not read";
  options.size = 0;
  EXPECT_EQ(create(), TCC_ERROR_INVALID_ARGUMENT);

  struct {
    tcc_instance_options known;
    int64_t added;
  } newer = {{sizeof newer}, 1};
  EXPECT_EQ(tccCreate(&program, &newer.known, &instance), TCC_ERROR_INVALID_ARGUMENT);
  newer.added = 0;
  EXPECT_EQ(tccCreate(&program, &newer.known, &instance), TCC_OK);
}

TEST_F(Instance, ReportsAMissingFeatureAndMissingMemory) {
  program.workspaceBytes = int64_t{1} << 60;
  EXPECT_EQ(create(), TCC_ERROR_OUT_OF_MEMORY);
  TccCpuFeature unknownLeaf = {0x7fffffff, 0, TccEax, 0, 0, "needs more"};
  program.features = &unknownLeaf;
  program.featureCount = 1;
  EXPECT_EQ(create(), TCC_ERROR_UNSUPPORTED_CPU);
  EXPECT_STREQ(tccLastError(nullptr), "needs more");
  EXPECT_EQ(instance, nullptr);
}

TEST_F(Instance, ChoosesTheFirstProgramThatCanRun) {
  TccCpuFeature unknownLeaf = {0x7fffffff, 0, TccEax, 0, 0, "needs more"};
  TccProgram programs[] = {program, program, program, program};
  for (TccProgram *unfit : {programs, programs + 3}) {
    unfit->features = &unknownLeaf;
    unfit->featureCount = 1;
  }
  programs[0].info.cpu = "newest";
  programs[2].info.cpu = "older";
  for (auto [wanted, index] : {std::pair{"", 1}, {"older", 2}, {"newest", 1}}) {
    setenv("TCC_CPU", wanted, 1);
    EXPECT_EQ(tccChooseProgram(programs, 4), index) << wanted;
  }
  unsetenv("TCC_CPU");
  programs[1] = programs[0];
  EXPECT_EQ(tccChooseProgram(programs, 2), 1) << "the one that needs least gives the message";
}

TEST_F(Instance, CountsLayersOnlyWithAProfile) {
  ASSERT_EQ(create(), TCC_OK);
  EXPECT_EQ(tccProfile(instance, 0), nullptr);
  program.info.layer_count = 4;
  ASSERT_EQ(create(), TCC_OK);
  checkBatch(instance, 19);
  const tcc_layer_counters *layers = tccProfile(instance, 0);
  EXPECT_THAT((std::vector{layers[0].calls, layers[1].calls, layers[2].calls, layers[3].calls}),
              testing::ElementsAre(2, 2, 3, 3));
  EXPECT_EQ(layers[3].last_start_ns, layers[2].last_start_ns + layers[2].last_ns);
  tccResetProfile(instance);
  EXPECT_EQ(layers[3].calls + layers[3].total_ns, 0);
}

TEST_F(Instance, EightThreadsRunAnInstanceEach) {
  options.threads = 2;
  std::vector<std::jthread> threads;
  for (int i = 0; i < 8; ++i)
    threads.emplace_back([&] {
      tcc_instance *own = nullptr;
      ASSERT_EQ(tccCreate(&program, &options, &own), TCC_OK);
      for (int call = 0; call < 50; ++call)
        checkBatch(own, 17);
      tccDestroy(own);
    });
}

} // namespace
