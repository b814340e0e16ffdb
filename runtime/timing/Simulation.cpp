#include "runtime/timing/Simulation.h"

extern "C" {
#include "runtime/core/Pool.h"
#include "runtime/core/Shares.h"
#include "runtime/core/System.h"
}

#include <algorithm>
#include <numeric>
#include <queue>

namespace tcc {
namespace {

/// Each task's time is its median over at most this many calls.
constexpr int64_t mostCalls = 15;

double medianOf(std::vector<double> &values) {
  auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// Each thread gets one task of a known length, and the barrier is what the wave takes beyond that.
double measureBarrierNs(int32_t threads) {
  constexpr int64_t taskNs = 5000, waves = 2000;
  threads = std::min(threads, tccUsableCpus());
  const tcc_instance_options options{};
  std::unique_ptr<TccPool, decltype(&tccPoolDestroy)> pool(tccPoolCreate(threads, &options),
                                                           tccPoolDestroy);
  if (!pool)
    throw std::bad_alloc();
  char noScratch = 0;
  tccPoolSetScratch(pool.get(), &noScratch, 0);
  auto wait = [](void *const *, int64_t, void *) {
    for (int64_t end = tccNowNs() + taskNs; tccNowNs() < end;) {
    }
  };
  const TccJob job{wait, nullptr, threads};
  std::vector<double> times;
  while (times.size() < waves) {
    int64_t start = tccNowNs();
    tccPoolRun(pool.get(), &job, 1);
    times.push_back(static_cast<double>(tccNowNs() - start - taskNs));
  }
  return medianOf(times);
}

struct TaskTimes {
  struct Task {
    int32_t kernel;
    int64_t number;
    std::vector<double> nanoseconds;
  };

  static void observe(void *context, int32_t kernel, int64_t number, int64_t nanoseconds) {
    auto &self = *static_cast<TaskTimes *>(context);
    if (self.next == self.tasks.size())
      self.tasks.emplace_back();
    Task &task = self.tasks[self.next++];
    // Random ops can steer one call otherwise than the last.
    if (task.kernel != kernel || task.number != number)
      task = {kernel, number};
    task.nanoseconds.push_back(static_cast<double>(nanoseconds));
  }

  std::vector<Wave> waves() {
    std::vector<Wave> all;
    for (Task &task : std::span(tasks).first(next)) {
      if (task.number == 0 && task.kernel == 0)
        all.emplace_back();
      if (task.number == 0)
        all.back().emplace_back();
      all.back().back().push_back(medianOf(task.nanoseconds));
    }
    return all;
  }

  std::vector<Task> tasks;
  size_t next = 0;
};

int64_t countTasks(const Wave &wave) {
  return std::transform_reduce(wave.begin(), wave.end(), int64_t{0}, std::plus(),
                               [](const auto &kernel) { return std::ssize(kernel); });
}

} // namespace

double simulateWave(const Wave &wave, int32_t threads, double barrierNs) {
  std::unique_ptr<TccShares, decltype(&tccFreeAligned)> shares(tccSharesCreate(threads),
                                                               tccFreeAligned);
  if (!shares)
    throw std::bad_alloc();
  std::vector<int64_t> tasks;
  for (const std::vector<double> &kernel : wave)
    tasks.push_back(std::ssize(kernel));
  int32_t busy = tccSharesDeal(shares.get(), tasks.data(), static_cast<int32_t>(tasks.size()));

  using FreeAt = std::pair<double, int32_t>;
  std::priority_queue<FreeAt, std::vector<FreeAt>, std::greater<>> workers;
  for (int32_t worker = 0; worker < busy; ++worker)
    workers.emplace(0, worker);
  std::vector<TccClaim> claims(busy);
  double now = 0;
  while (!workers.empty()) {
    int32_t worker = workers.top().second;
    now = workers.top().first;
    workers.pop();
    if (TccClaim &claim = claims[worker]; tccSharesClaim(shares.get(), worker, &claim)) {
      auto first = wave[claim.job].begin() + claim.first;
      workers.emplace(std::accumulate(first, first + claim.count, now), worker);
    }
  }
  return now + (busy > 1 ? barrierNs : 0);
}

Simulation simulateThreads(const Model &model, const std::vector<Tensor> &inputs, int32_t threads,
                           const TimingBudget &budget) {
  TaskTimes times;
  const tcc_instance_options options{.size = sizeof options,
                                     .threads = 1,
                                     .observe_task = TaskTimes::observe,
                                     .observe_task_context = &times};
  Model observed = model.clone(&options);
  // The first call warms the caches up, and the median passes over it.
  for (int64_t call = budget.runs ? std::min(budget.runs + 1, mostCalls) : mostCalls; call--;) {
    times.next = 0;
    observed.runAfresh(inputs);
  }

  Simulation result{.threads = threads, .barrierNs = measureBarrierNs(threads)};
  for (const Wave &wave : times.waves()) {
    result.aloneNs += simulateWave(wave, 1, 0);
    result.simulatedNs += simulateWave(wave, threads, result.barrierNs);
    result.tasks += countTasks(wave);
    result.barriers += threads > 1 && countTasks(wave) > 1;
  }
  return result;
}

} // namespace tcc
