#pragma once

#include <cstdint>
#include <vector>

namespace tcc {

/// How well outputs have matched their labels.
struct Scores {
  struct Tally {
    int64_t count = 0;
    int64_t correct = 0;

    double accuracy() const { return double(correct) / count; }
  };

  double loss() const { return lossSum / lossCount; }
  double meanAbsoluteError() const { return errorSum / errorCount; }

  double lossSum = 0;
  int64_t lossCount = 0;
  double errorSum = 0;
  int64_t errorCount = 0;
  /// These count nothing unless the labels are classes.
  Tally top1, top5;
  std::vector<Tally> byClass;
};

} // namespace tcc
