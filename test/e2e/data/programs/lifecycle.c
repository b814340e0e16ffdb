/* Takes the library in argv[1] through what hosts do to it. Exits with 0 if all went well. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier)
#include "first.h"

#include <dirent.h>
#include <dlfcn.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
  do {                                                                                             \
    if (!(condition)) {                                                                            \
      fprintf(stderr, "line %d: %s\n", __LINE__, #condition);                                      \
      exit(1);                                                                                     \
    }                                                                                              \
  } while (0)

static const tcc_model_descriptor *model;
static int allocations;

// NOLINTNEXTLINE(bugprone-reserved-identifier): glibc's own names.
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t);

void *malloc(size_t size) {
  __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_malloc(size);
}

void *calloc(size_t count, size_t size) {
  __atomic_fetch_add(&allocations, 1, __ATOMIC_RELAXED);
  return __libc_calloc(count, size);
}

/* A thread stays listed for a moment after it has been joined. */
static int threads_settle_at(int wanted) {
  for (int attempt = 0; attempt < 1000; ++attempt, usleep(5000)) {
    int count = 0;
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *entry; (entry = readdir(tasks));)
      count += entry->d_name[0] != '.';
    closedir(tasks);
    if (count == wanted)
      return 1;
  }
  return 0;
}

/* Threads that spin never let a pause go by without using the CPU. */
static int goes_idle(void) {
  for (int attempt = 0; attempt < 20; ++attempt) {
    clock_t before = clock();
    usleep(50000);
    if (clock() - before < CLOCKS_PER_SEC / 1000)
      return 1;
  }
  return 0;
}

static tcc_instance *create(int threads) {
  tcc_instance_options options = {.size = sizeof options, .threads = threads};
  tcc_instance *instance;
  REQUIRE(model->create(&options, &instance) == TCC_OK);
  return instance;
}

static float run(tcc_instance *instance) {
  static float x[FIRST_INPUT_SIZE] = {1, 2, 3}, y[FIRST_OUTPUT0_SIZE];
  y[0] = 0;
  REQUIRE(model->run(instance, 1, (const void *[]){x}, (void *[]){y}) == TCC_OK);
  return y[0];
}

int main(int argc, char **argv) {
  void *library = dlopen(argv[argc - 1], RTLD_NOW);
  REQUIRE(library);
  model = ((const tcc_model_descriptor *(*)(void))dlsym(library, "first_descriptor"))();
  tcc_instance *instance = create(2);
  REQUIRE(threads_settle_at(2));

  int before = allocations;
  float expected = run(instance);
  REQUIRE(allocations == before && expected != 0);
  REQUIRE(goes_idle());

  REQUIRE(run(instance) == expected);
  if (fork() == 0) {
    REQUIRE(run(instance) == expected && threads_settle_at(2));
    model->destroy(instance);
    exit(0);
  }
  int status;
  REQUIRE(wait(&status) > 0 && status == 0);

  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  REQUIRE(sched_setaffinity(0, sizeof one, &one) == 0);
  tcc_instance *alone = create(0), *crowded = create(6);
  REQUIRE(model->threads(alone) == 1 && run(alone) == expected && run(crowded) == expected);
  model->destroy(alone);
  model->destroy(crowded);

  /* Unloading with an instance alive, whose thread still spins. */
  REQUIRE(run(instance) == expected);
  REQUIRE(dlclose(library) == 0 && threads_settle_at(1));
  return 0;
}
