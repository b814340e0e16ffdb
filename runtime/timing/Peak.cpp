#include "runtime/timing/Peak.h"

#include <algorithm>
#include <barrier>
#include <chrono>
#include <thread>
#include <vector>

namespace tcc {
namespace {

using Clock = std::chrono::steady_clock;

/// Enough independent sums to hide the instruction's latency, and few enough for 16 registers.
constexpr int chains = 12;
constexpr int iterations = 1'000'000;
constexpr int trials = 25;

// In assembly, so that no optimization level changes what is measured.
#ifdef __aarch64__

double repeatMultiplyAdds() {
  int left = iterations;
  asm volatile(".irp r,16,17,18,19,20,21,22,23,24,25,26,27,28,29\nmovi v\\r\\().4s, 0\n.endr\n"
               ".p2align 6\n1:\n"
               ".irp r,16,17,18,19,20,21,22,23,24,25,26,27\n"
               "fmla v\\r\\().4s, v28.4s, v29.4s\n.endr\n"
               "subs %w0, %w0, 1\nb.ne 1b"
               : "+r"(left)
               :
               : "cc", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26",
                 "v27", "v28", "v29");
  return 2.0 * 4 * chains * iterations;
}

#else

#define TCC_REPEAT(instructions, clear)                                                            \
  int left = iterations;                                                                           \
  asm volatile(".irp r,0,1,2,3,4,5,6,7,8,9,10,11,12,13\n" clear "\n.endr\n"                        \
               ".p2align 6\n1:\n"                                                                  \
               ".irp r,0,1,2,3,4,5,6,7,8,9,10,11\n" instructions "\n.endr\n"                       \
               "dec %0\njnz 1b"                                                                    \
               : "+r"(left)                                                                        \
               :                                                                                   \
               : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8",     \
                 "xmm9", "xmm10", "xmm11", "xmm12", "xmm13")

/// Each returns the lanes of its vectors.
int repeatAvx512() {
  TCC_REPEAT("vfmadd231ps %%zmm12, %%zmm13, %%zmm\\r", "vpxor %%xmm\\r, %%xmm\\r, %%xmm\\r");
  asm volatile("vzeroupper");
  return 16;
}

int repeatAvx2() {
  TCC_REPEAT("vfmadd231ps %%ymm12, %%ymm13, %%ymm\\r", "vpxor %%xmm\\r, %%xmm\\r, %%xmm\\r");
  asm volatile("vzeroupper");
  return 8;
}

int repeatSse() {
  TCC_REPEAT("mulps %%xmm12, %%xmm\\r\naddps %%xmm13, %%xmm\\r", "pxor %%xmm\\r, %%xmm\\r");
  return 4;
}

double repeatMultiplyAdds() {
  int lanes = __builtin_cpu_supports("avx512f") ? repeatAvx512()
              : __builtin_cpu_supports("fma")   ? repeatAvx2()
                                                : repeatSse();
  return 2.0 * lanes * chains * iterations;
}

#endif

} // namespace

double measurePeakGflops(int threads) {
  struct Trial {
    Clock::time_point start, end;
    double flops;
  };
  std::vector<std::vector<Trial>> byTrial(trials, std::vector<Trial>(threads));
  std::barrier together(threads);
  {
    std::vector<std::jthread> workers;
    for (int thread = 0; thread < threads; ++thread)
      workers.emplace_back([&, thread] {
        for (std::vector<Trial> &trial : byTrial) {
          together.arrive_and_wait();
          trial[thread].start = Clock::now();
          trial[thread].flops = repeatMultiplyAdds();
          trial[thread].end = Clock::now();
        }
      });
  }

  double best = 0;
  for (const std::vector<Trial> &trial : byTrial) {
    std::chrono::duration<double, std::nano> span =
        std::ranges::max(trial, {}, &Trial::end).end -
        std::ranges::min(trial, {}, &Trial::start).start;
    best = std::max(best, threads * trial[0].flops / span.count());
  }
  return best;
}

} // namespace tcc
