// Runs a model of 1x3xHxW images at several sizes, and prints each output's shape and sum.
#include "sides.h"

#include <stdio.h>
#include <stdlib.h>

static void run(tcc_instance *instance, int64_t height, int64_t width) {
  int64_t shape[4], count = 3 * height * width;
  if (sides_output_shapes(instance, height, width, shape) != TCC_OK) {
    puts(sides_last_error(instance));
    return;
  }
  int64_t outputs = shape[0] * shape[1] * shape[2] * shape[3];
  float *x = (float *)malloc(count * sizeof *x), *y = (float *)malloc(outputs * sizeof *y);
  for (int64_t i = 0; i < count; ++i)
    x[i] = (float)(i % 7) - 3;
  if (sides_run(instance, height, width, x, y) == TCC_OK) {
    double sum = 0;
    for (int64_t i = 0; i < outputs; ++i)
      sum += y[i];
    printf("%d %d %.6f\n", (int)shape[2], (int)shape[3], sum);
  } else {
    puts(sides_last_error(instance));
  }
  free(x);
  free(y);
}

int main(void) {
  tcc_instance *instance;
  if (sides_create(NULL, &instance) != TCC_OK)
    return 1;
  run(instance, 5, 7);
  run(instance, 4, 7);
  run(instance, 97, 61);
  sides_destroy(instance);

  static tcc_instance_options options;
  options.size = sizeof options;
  options.workspace_bytes = sides_workspace_bytes_for(options.threads, 31, 17);
  options.workspace = malloc(options.workspace_bytes);
  if (sides_create(&options, &instance) != TCC_OK)
    return 1;
  run(instance, 200, 300);
  run(instance, 31, 17);
  sides_destroy(instance);
  free(options.workspace);
  return 0;
}
