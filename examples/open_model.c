/* Opens any compiled model by its path, runs it on zeros, and prints its inputs and outputs.
 *
 *   cc -std=c99 -Iruntime/include examples/open_model.c -Lbuild/lib -ltcc_runtime -o build/open
 *   LD_LIBRARY_PATH=build/lib build/open build/demo/fashion.so
 */
#include <tcc/runtime.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(tcc_status status) {
  if (status == TCC_OK)
    return;
  fprintf(stderr, "%s\n", tcc_last_error());
  exit(1);
}

static void describe(const char *name, const tcc_tensor *tensor) {
  printf("%s: %s", name, tcc_dtype_name(tcc_tensor_dtype(tensor)));
  for (int32_t axis = 0; axis < tcc_tensor_rank(tensor); ++axis)
    printf("%c%" PRId64, axis ? 'x' : ' ', tcc_tensor_shape(tensor)[axis]);
  printf("\n");
}

int main(int argc, char **argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: open_model MODEL.so\n");
    return 2;
  }
  tcc_model *model;
  check(tcc_model_open(argv[1], NULL, &model));
  const tcc_model_info *info = tcc_model_get_info(model);

  /* The outputs stay NULL, so the call makes them. */
  int64_t inputs = info->input_count, count = inputs + info->output_count;
  tcc_tensor **tensors = calloc(count, sizeof(tcc_tensor *));
  if (!tensors)
    return 1;
  for (int64_t i = 0; i < inputs; ++i) {
    const tcc_port *port = &info->inputs[i];
    check(tcc_tensor_create(port->dtype, port->rank, port->shape, &tensors[i]));
  }
  check(tcc_model_run(model, tensors, inputs, tensors + inputs, info->output_count));

  for (int64_t i = 0; i < count; ++i) {
    describe(i < inputs ? info->inputs[i].name : info->outputs[i - inputs].name, tensors[i]);
    tcc_tensor_release(tensors[i]);
  }
  free(tensors);
  tcc_model_close(model);
  return 0;
}
