// Usage: run_calls DLL THREADS CALLS RESULTS. Makes the calls of a file on one instance of the
// model named "model". The files are those of helpers/foreign.py. An inaccessible page follows each
// array.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tcc/model.h>
#include <windows.h>

enum { Page = 4096, MostExtents = 256 };

static void require(int holds, const char *message) {
  if (holds)
    return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void *guarded(size_t bytes) {
  size_t span = (bytes / Page + 1) * Page;
  char *start = VirtualAlloc(NULL, span + Page, MEM_RESERVE, PAGE_NOACCESS);
  require(start && VirtualAlloc(start, span, MEM_COMMIT, PAGE_READWRITE), "out of memory");
  // As a float this is NaN, so reading what was never written spoils the result.
  memset(start, 0xff, span);
  return start + span - bytes;
}

static int64_t readNumber(FILE *file) {
  int64_t number = 0;
  require(fread(&number, sizeof number, 1, file) == 1, "too little input");
  return number;
}

static tcc_result readTensor(FILE *file) {
  tcc_result tensor = {.rank = readNumber(file)};
  for (int64_t d = 0; d < tensor.rank; ++d)
    tensor.shape[d] = readNumber(file);
  tensor.bytes = readNumber(file);
  void *data = guarded(tensor.bytes);
  require(fread(data, 1, tensor.bytes, file) == (size_t)tensor.bytes, "too little input");
  tensor.data = data;
  return tensor;
}

static void writeTensor(const tcc_result *tensor, FILE *file) {
  fwrite(&tensor->rank, sizeof(int64_t), 1, file);
  fwrite(tensor->shape, sizeof(int64_t), tensor->rank, file);
  fwrite(&tensor->bytes, sizeof(int64_t), 1, file);
  fwrite(tensor->data, 1, tensor->bytes, file);
}

/// Gives the array to pass: the tensor's, or the tensor itself if its size depends on the data.
static void *prepareOutput(tcc_result *tensor, const tcc_port *port) {
  static const int elementBytes[] = {1, 1, 1, 2, 4, 8, 2, 2, 4, 8};
  tensor->rank = port->rank;
  tensor->bytes = elementBytes[port->dtype];
  for (int64_t d = 0; d < port->rank; ++d) {
    if (tensor->shape[d] < 0)
      return tensor;
    tensor->bytes *= tensor->shape[d];
  }
  void *data = guarded(tensor->bytes);
  tensor->data = data;
  return data;
}

static void call(const tcc_model_descriptor *model, tcc_instance *instance, FILE *in, FILE *out) {
  const tcc_model_info *info = model->info;
  const tcc_extents_descriptor *open = info->has_runtime_batch ? NULL : model->extents;
  const void *inputs[info->input_count + 1];
  int64_t extents[MostExtents] = {1};
  for (int64_t i = 0; i < info->input_count; ++i) {
    tcc_result tensor = readTensor(in);
    inputs[i] = tensor.data;
    if (info->inputs[i].batched)
      extents[0] = tensor.shape[0] / info->inputs[i].shape[0];
    for (int64_t d = 0; open && d < tensor.rank; ++d) {
      tcc_dimension rule = open->info->inputs[i][d];
      if (rule.extent >= 0)
        extents[rule.extent] = (tensor.shape[d] - rule.offset) / rule.scale;
    }
  }

  tcc_result results[info->output_count + 1];
  int64_t *shapes[info->output_count + 1];
  void *outputs[info->output_count + 1];
  for (int64_t i = 0; i < info->output_count; ++i) {
    shapes[i] = results[i].shape;
    for (int64_t d = 0; d < info->outputs[i].rank; ++d)
      shapes[i][d] = info->outputs[i].shape[d] * (!d && info->outputs[i].batched ? extents[0] : 1);
  }
  tcc_status status = open ? open->shapes(instance, extents, NULL, shapes) : TCC_OK;
  require(status == TCC_OK, model->last_error(instance));
  for (int64_t i = 0; i < info->output_count; ++i)
    outputs[i] = prepareOutput(&results[i], &info->outputs[i]);
  status = open ? open->run(instance, extents, inputs, outputs)
                : model->run(instance, extents[0], inputs, outputs);
  require(status == TCC_OK, model->last_error(instance));
  for (int64_t i = 0; i < info->output_count; ++i)
    writeTensor(&results[i], out);
}

int main(int count, char **arguments) {
  require(count == 5, "usage: run_calls DLL THREADS CALLS RESULTS");
  HMODULE library = LoadLibraryA(arguments[1]);
  FILE *in = fopen(arguments[3], "rb"), *out = fopen(arguments[4], "wb");
  require(library && in && out, "a file cannot be opened");
  const tcc_model_descriptor *(*describe)(void);
  *(FARPROC *)&describe = GetProcAddress(library, "model_descriptor");
  const tcc_model_descriptor *model = describe();

  tcc_instance_options options = {sizeof options, (int32_t)strtol(arguments[2], NULL, 10)};
  tcc_instance *instance;
  tcc_status status = model->create(&options, &instance);
  require(status == TCC_OK, model->last_error(NULL));
  for (int64_t calls = readNumber(in); calls > 0; --calls)
    call(model, instance, in, out);
  model->destroy(instance);
  return fclose(out);
}
