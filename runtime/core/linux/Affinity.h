// The CPUs that our threads may run on.
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { TccCpuSetWords = 128 };

/// Laid out as a `cpu_set_t`, with room for more CPUs.
typedef struct TccCpuSet {
  uint64_t words[TccCpuSetWords];
} TccCpuSet;

/// The calling thread's affinity mask. If OpenMP has bound the thread to its first place, which
/// loading PyTorch does under OMP_PROC_BIND, it gives all of the places instead, and returns true.
/// OpenMP takes those from the mask that the process started with.
bool tccAllowedCpus(TccCpuSet *cpus);

int32_t tccCountCpus(const TccCpuSet *cpus);

/// If the system refuses, the thread stays where it is.
void tccAllowCpus(pthread_t thread, const TccCpuSet *cpus);
