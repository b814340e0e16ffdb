#include "runtime/core/linux/Affinity.h"

#include <dlfcn.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

enum { MostCpus = TccCpuSetWords * 64 };

/// Asking OpenMP about its places may start it, so that is left to those who have asked for them.
static bool bindingIsRequested(void) {
  return getenv("OMP_PROC_BIND") || getenv("OMP_PLACES") || getenv("GOMP_CPU_AFFINITY") ||
         getenv("KMP_AFFINITY");
}

/// Returns false unless the host has loaded OpenMP, and is outside a parallel region of it.
static bool readPlaces(TccCpuSet *first, TccCpuSet *all) {
  int (*inParallel)(void) = dlsym(RTLD_DEFAULT, "omp_in_parallel");
  int (*countPlaces)(void) = dlsym(RTLD_DEFAULT, "omp_get_num_places");
  int (*countCpus)(int) = dlsym(RTLD_DEFAULT, "omp_get_place_num_procs");
  void (*listCpus)(int, int *) = dlsym(RTLD_DEFAULT, "omp_get_place_proc_ids");
  if (!inParallel || !countPlaces || !countCpus || !listCpus || inParallel())
    return false;
  int places = countPlaces();
  for (int place = 0; place < places; ++place) {
    int count = countCpus(place);
    int *cpus = calloc(count, sizeof *cpus);
    if (!cpus)
      return false;
    listCpus(place, cpus);
    for (int i = 0; i < count; ++i)
      if (cpus[i] >= 0 && cpus[i] < MostCpus)
        all->words[cpus[i] / 64] |= UINT64_C(1) << cpus[i] % 64;
    free(cpus);
    if (place == 0)
      *first = *all;
  }
  return places > 1;
}

bool tccAllowedCpus(TccCpuSet *cpus) {
  TccCpuSet first = {0}, all = {0};
  bool hasPlaces = bindingIsRequested() && readPlaces(&first, &all);
  *cpus = (TccCpuSet){0};
  sched_getaffinity(0, sizeof *cpus, (cpu_set_t *)cpus);
  if (!hasPlaces || memcmp(cpus, &first, sizeof first) != 0)
    return false;
  *cpus = all;
  return true;
}

int32_t tccCountCpus(const TccCpuSet *cpus) {
  int32_t count = 0;
  for (int i = 0; i < TccCpuSetWords; ++i)
    count += __builtin_popcountll(cpus->words[i]);
  return count;
}

void tccAllowCpus(pthread_t thread, const TccCpuSet *cpus) {
  pthread_setaffinity_np(thread, sizeof *cpus, (const cpu_set_t *)cpus);
}
