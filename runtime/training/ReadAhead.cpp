#include "runtime/training/ReadAhead.h"

#include <algorithm>

namespace tcc {

Batch ReadAhead::read(std::span<const int64_t> samples) {
  if (!data.readForTraining)
    return data.read(samples);
  std::future<Batch> ready = std::move(coming);
  Batch batch = ready.valid() && std::ranges::equal(samples, expected)
                    ? ready.get()
                    : data.readForTraining(samples, seed);
  ready = {};
  const int64_t next = samples.data() + samples.size() - order.data();
  expected = partOf(order, next, std::min(callSize, batchSize - next % batchSize));
  if (!expected.empty())
    coming = std::async(std::launch::async, data.readForTraining, expected, seed);
  return batch;
}

} // namespace tcc
