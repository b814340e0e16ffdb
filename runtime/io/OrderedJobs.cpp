#include "runtime/io/OrderedJobs.h"

#include <algorithm>
#include <cstdlib>

extern "C" {
#include "runtime/core/System.h"
#include "runtime/core/linux/Affinity.h"
}

namespace tcc {

static size_t threadCount() {
  // Each thread holds a few megabytes.
  constexpr long most = 32;
  const char *requested = std::getenv("TCC_NUM_THREADS");
  const long count = requested ? std::strtol(requested, nullptr, 10) : 0;
  return std::min(count > 0 ? count : tccUsableCpus(), most);
}

/// A new thread inherits its maker's mask, which OpenMP may have cut down to one CPU.
static void spreadUnless(pthread_t caller) {
  if (TccCpuSet allowed; !pthread_equal(pthread_self(), caller) && tccAllowedCpus(&allowed))
    tccAllowCpus(pthread_self(), &allowed);
}

void OrderedJobs::takeOldest() {
  Pending oldest = std::move(queue.front());
  queue.pop_front();
  threads -= oldest.threaded;
  std::string result = oldest.result.valid() ? oldest.result.get() : std::string();
  if (oldest.take)
    oldest.take(std::move(result));
}

void OrderedJobs::add(size_t bytes, Job job, Taker take) {
  constexpr size_t smallestThreadedJob = 32 << 10;
  constexpr size_t longestQueue = 256;
  if (bytes >= smallestThreadedJob && mostThreads == 0)
    mostThreads = threadCount();
  const bool threaded = bytes >= smallestThreadedJob && mostThreads > 1;
  while (queue.size() >= longestQueue || (threaded && threads == mostThreads))
    takeOldest();
  // Given both policies, std::async defers a job only if it cannot start a thread.
  const std::launch policy =
      threaded ? std::launch::async | std::launch::deferred : std::launch::deferred;
  auto shared = std::make_shared<Job>(std::move(job));
  auto run = [shared, caller = pthread_self()] {
    spreadUnless(caller);
    return (*shared)();
  };
  queue.push_back({std::async(policy, run), std::move(take), threaded});
  threads += threaded;
  if (threads == 0)
    finish();
}

void OrderedJobs::then(std::function<void()> step) {
  if (queue.empty())
    return step();
  queue.push_back({{}, [step = std::move(step)](const std::string &) { step(); }});
}

void OrderedJobs::finish() {
  while (!queue.empty())
    takeOldest();
}

} // namespace tcc
