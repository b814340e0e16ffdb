#include "runtime/timing/Simulation.h"

#include <algorithm>
#include <gtest/gtest.h>
#include <random>

namespace tcc {
namespace {

TEST(Simulation, EqualTasksGoInRounds) {
  const Wave wave{std::vector<double>(6, 10)};
  EXPECT_EQ(simulateWave(wave, 1, 3), 60);
  EXPECT_EQ(simulateWave(wave, 4, 3), 23);
  EXPECT_EQ(simulateWave(wave, 64, 3), 13);
}

TEST(Simulation, OneTaskNeedsNoBarrier) { EXPECT_EQ(simulateWave({{10}}, 8, 3), 10); }

TEST(Simulation, SmallKernelsRunSideBySide) {
  EXPECT_EQ(simulateWave({{10}, {10, 10}, {10}}, 4, 0), 10);
}

TEST(Simulation, OthersTakeWhatASlowWorkerHasLeft) {
  EXPECT_EQ(simulateWave({{100, 1, 1, 1, 1, 1, 1, 1}}, 2, 0), 100);
}

TEST(Simulation, LiesBetweenAnEvenSplitAndOneThread) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    Wave wave(1 + random() % 4);
    double total = 0, longest = 0;
    for (std::vector<double> &kernel : wave) {
      kernel.resize(1 + random() % 70);
      for (double &task : kernel) {
        task = static_cast<double>(1 + random() % 50);
        total += task;
        longest = std::max(longest, task);
      }
    }
    auto threads = static_cast<int32_t>(1 + random() % 40);
    double time = simulateWave(wave, threads, 0);
    EXPECT_GE(time, std::max(total / threads, longest));
    EXPECT_LE(time, total);
    EXPECT_EQ(simulateWave(wave, 1, 0), total);
  }
}

} // namespace
} // namespace tcc
