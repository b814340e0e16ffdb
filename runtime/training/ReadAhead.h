#pragma once

#include "runtime/training/Dataset.h"

#include <future>

namespace tcc {

/// Reads the samples of an epoch in their order. While the caller works on some, another thread
/// reads those after them, if the data set allows that.
class ReadAhead {
public:
  /// Both must outlive it. A step takes `batchSize` samples, in calls of up to `callSize`.
  ReadAhead(const Dataset &data, std::span<const int64_t> order, uint64_t seed, int64_t batchSize,
            int64_t callSize)
      : data(data), order(order), seed(seed), batchSize(batchSize), callSize(callSize) {}

  /// `samples` is a part of the order.
  Batch read(std::span<const int64_t> samples);

private:
  const Dataset &data;
  std::span<const int64_t> order, expected;
  uint64_t seed;
  int64_t batchSize, callSize;
  std::future<Batch> coming;
};

} // namespace tcc
