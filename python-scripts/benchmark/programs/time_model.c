// Usage: time_model THREADS SECONDS. Prints the median seconds of a call of the linked model, which
// has one input of f32 and one output. It builds for Linux and for Windows.
#include <stdio.h>
#include <stdlib.h>
#include <tcc/model.h>
#include <time.h>

const tcc_model_descriptor *model_descriptor(void);

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int count, char **arguments) {
  enum { WarmUpCalls = 3, MostCalls = 100000 };
  static double times[MostCalls];
  const tcc_model_descriptor *model = model_descriptor();
  tcc_instance_options options = {sizeof options, (int32_t)strtol(arguments[1], NULL, 10)};
  tcc_instance *instance;
  if (model->create(&options, &instance) != TCC_OK)
    return 1;
  float *input = malloc(model->info->inputs->bytes);
  void *output = malloc(model->info->outputs->bytes);
  for (size_t i = 0; i < model->info->inputs->bytes / sizeof *input; ++i)
    input[i] = (float)(i % 7) - 3;

  int calls = 0;
  for (double end = now() + strtod(arguments[2], NULL);
       calls <= WarmUpCalls || (now() < end && calls < MostCalls); ++calls) {
    double start = now();
    if (model->run(instance, 1, (const void *[]){input}, &output) != TCC_OK)
      return 1;
    times[calls] = now() - start;
  }
  calls -= WarmUpCalls;
  qsort(times + WarmUpCalls, calls, sizeof *times, compare);
  printf("%g\n", times[WarmUpCalls + calls / 2]);
  return 0;
}
