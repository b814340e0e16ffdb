#include "test/unit/core/Core.h"

#include <atomic>
#include <cfenv>
#include <csignal>
#include <filesystem>
#include <fstream>
#include <gtest/gtest.h>
#include <random>
#include <sched.h>
#include <set>
#include <sys/wait.h>
#include <thread>

#ifdef __has_feature
#define THREAD_SANITIZER __has_feature(thread_sanitizer)
#endif

namespace {

using namespace std::chrono_literals;

class Pool {
public:
  static constexpr int64_t scratchBytes = 64;

  explicit Pool(int workers, tcc_parallel_for parallelFor = nullptr)
      : scratch(workers * scratchBytes), options{.parallel_for = parallelFor},
        pool(tccPoolCreate(workers, &options)) {
    tccPoolSetScratch(pool, scratch.data(), scratchBytes);
  }
  Pool(const Pool &) = delete;
  ~Pool() { tccPoolDestroy(pool); }

  /// Calls `body(task, worker)`.
  template <typename Body>
  void run(int64_t tasks, Body body) {
    void *arguments[] = {&body, scratch.data()};
    auto kernel = [](void *const *arguments, int64_t task, void *own) {
      // A race on this byte is a scratch shared by two threads.
      *static_cast<char *>(own) ^= 1;
      (*static_cast<Body *>(arguments[0]))(
          task, (static_cast<char *>(own) - static_cast<char *>(arguments[1])) / scratchBytes);
    };
    tccPoolAdopt(pool);
    TccJob job{kernel, arguments, tasks};
    tccPoolRun(pool, &job, 1);
  }

  /// Runs one job for each list, whose tasks add one to their elements.
  void countVisits(std::vector<std::vector<int>> &lists) {
    std::array<void *, TccMostJobs> arguments{};
    std::vector<TccJob> jobs;
    auto visit = [](void *const *list, int64_t task, void *) { ++static_cast<int *>(*list)[task]; };
    for (std::vector<int> &list : lists) {
      arguments[jobs.size()] = list.data();
      jobs.push_back({visit, &arguments[jobs.size()], std::ssize(list)});
    }
    tccPoolRun(pool, jobs.data(), static_cast<int32_t>(jobs.size()));
  }

  /// Runs one task on each worker. It returns only if all of them take part.
  template <typename Body>
  void runOnEach(Body body) {
    std::atomic<int64_t> missing = scratch.size() / scratchBytes;
    run(missing, [&](int64_t, int64_t worker) {
      body(worker);
      for (--missing; missing > 0;)
        std::this_thread::yield();
    });
  }

private:
  std::vector<char> scratch;
  tcc_instance_options options;
  TccPool *pool;
};

TEST(Pool, RunsEachTaskOfAWaveOnce) {
  std::mt19937 random(2);
  for (int workers : {1, 2, 5}) {
    Pool pool(workers);
    for (int wave = 0; wave < 500; ++wave) {
      std::vector<std::vector<int>> lists(1 + random() % TccMostJobs);
      for (std::vector<int> &list : lists)
        list.resize(random() % (wave % 2 ? 4 : 40));
      pool.countVisits(lists);
      for (const std::vector<int> &list : lists)
        ASSERT_EQ(list, std::vector<int>(list.size(), 1));
    }
  }
}

/// Each step reads what the one before wrote, in another order.
void checkRandomSteps(Pool &pool, int steps) {
  std::mt19937 random(1);
  std::vector<int> visits(300), expected(300);
  for (int step = 0; step < steps; ++step) {
    int64_t tasks = random() % (step % 2 ? 6 : visits.size());
    pool.run(tasks, [&](int64_t task, int64_t) { ++visits[tasks - 1 - task]; });
    for (int64_t i = 0; i < tasks; ++i)
      ++expected[i];
    ASSERT_EQ(visits, expected);
  }
}

int threadsInState(char state) {
  int count = 0;
  for (const auto &task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string line;
    std::getline(std::ifstream(task.path() / "stat"), line);
    count += line.find(std::string(") ") + state + " ") != line.npos;
  }
  return count;
}

void awaitOnlyThisThreadRunning() {
  while (threadsInState('R') > 1)
    std::this_thread::sleep_for(1ms);
}

TEST(Pool, RunsEveryTaskOnce) {
  for (int workers : {1, 2, 3, 16}) {
    Pool pool(workers);
    checkRandomSteps(pool, 1500);
  }
}

TEST(Pool, StartsEachWorkerOnItsOwnShare) {
  Pool pool(3);
  std::vector<int64_t> firstTask(3, -1);
  std::atomic<int> missing = 3;
  pool.run(30, [&](int64_t task, int64_t worker) {
    if (firstTask[worker] >= 0)
      return;
    firstTask[worker] = task;
    for (--missing; missing > 0;)
      std::this_thread::yield();
  });
  EXPECT_EQ(firstTask, std::vector<int64_t>({0, 10, 20}));
}

TEST(Pool, RunsOneTaskOnTheCallersThread) {
  Pool pool(4);
  for (int i = 0; i < 100; ++i)
    pool.run(1, [caller = std::this_thread::get_id()](int64_t, int64_t) {
      EXPECT_EQ(std::this_thread::get_id(), caller);
    });
}

TEST(Pool, IdleWorkersSleepAndWake) {
  Pool pool(2);
  std::atomic<int> calls = 0;
  for (int i = 0; i < 3; ++i) {
    awaitOnlyThisThreadRunning();
    pool.runOnEach([&](int64_t) { ++calls; });
  }
  EXPECT_EQ(calls, 6);
}

TEST(Pool, CallerWaitsForASlowTask) {
  Pool pool(2);
  std::atomic<bool> started = false;
  bool finished = false;
  pool.run(2, [&](int64_t, int64_t worker) {
    if (worker == 0) {
      started.wait(false);
      return;
    }
    started = true;
    started.notify_one();
    std::this_thread::sleep_for(20ms);
    finished = true;
  });
  EXPECT_TRUE(finished);
}

TEST(Pool, WorkersBlockTheHostsSignalsAndRoundToNearest) {
  std::fesetround(FE_UPWARD);
  Pool pool(2);
  std::fesetround(FE_TONEAREST);
  pool.runOnEach([](int64_t worker) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    EXPECT_EQ(sigismember(&blocked, SIGINT), worker);
    volatile float tiny = 1e-20f;
    EXPECT_EQ(1.0f + tiny, 1.0f);
  });
}

TEST(Pool, WorksOnOneCpu) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof one, &one), 0);
    EXPECT_EQ(tccUsableCpus(), 1);
    Pool pool(4);
    checkRandomSteps(pool, 300);
  }).join();
}

TEST(Pool, RestartsItsThreadsAfterFork) {
#if THREAD_SANITIZER
  GTEST_SKIP() << "ThreadSanitizer cannot start threads after a fork";
#endif
  auto used = std::make_unique<Pool>(3), unused = std::make_unique<Pool>(2);
  checkRandomSteps(*used, 10);
  awaitOnlyThisThreadRunning();
  pid_t child = fork();
  if (child == 0) {
    std::atomic<int> calls = 0;
    used->runOnEach([&](int64_t) { ++calls; });
    used.reset();
    unused.reset();
    _exit(calls);
  }
  int status = 0;
  waitpid(child, &status, 0);
  EXPECT_TRUE(WIFEXITED(status) && WEXITSTATUS(status) == 3);
  checkRandomSteps(*used, 10);
}

TEST(Pool, UsesTheCallersParallelFor) {
  Pool pool(3, [](void *, int32_t count, void (*item)(void *, int32_t), void *work) {
    EXPECT_LE(count, 3);
    std::vector<std::jthread> threads;
    for (int32_t i = 0; i < count; ++i)
      threads.emplace_back(item, work, i);
  });
  checkRandomSteps(pool, 100);
  pool.runOnEach([caller = std::this_thread::get_id()](int64_t) {
    EXPECT_NE(std::this_thread::get_id(), caller);
  });
}

TEST(Pool, NeedsNoWorkerThatTookNoTask) {
  Pool pool(4, [](void *, int32_t count, void (*item)(void *, int32_t), void *work) {
    item(work, count - 1);
  });
  std::multiset<int64_t> workers;
  pool.run(100, [&](int64_t, int64_t worker) { workers.insert(worker); });
  EXPECT_EQ(workers.count(3), 100);
}

} // namespace
