// Usage: run_model LIBRARY BATCH. Runs the model named "model" once, on two threads, from the
// inputs on standard input to the outputs on standard output, and names the chosen CPU on standard
// error. With "train" for BATCH it runs a training step instead, from the inputs and the outputs'
// gradients to the other gradients. An inaccessible page follows each array.
#include <dlfcn.h>
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <tcc/model.h>
#include <unistd.h>

static void require(int holds, const char *message) {
  if (holds)
    return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static void *guarded(size_t bytes) {
  size_t page = sysconf(_SC_PAGESIZE), span = (bytes / page + 1) * page;
  char *start = mmap(NULL, span + page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(start != MAP_FAILED && mprotect(start + span, page, PROT_NONE) == 0, "out of memory");
  // As a float this is NaN, so reading what was never written spoils the result.
  memset(start, 0xff, span);
  return start + span - bytes;
}

static size_t bytesOf(const tcc_port *port, int64_t batch) {
  return port->bytes * (port->batched ? batch : 1);
}

static void *readArray(size_t bytes) {
  void *array = guarded(bytes);
  require(fread(array, 1, bytes, stdin) == bytes, "too little input");
  return array;
}

static tcc_instance_options optionsFor(size_t (*workspaceBytes)(int32_t)) {
  tcc_instance_options options = {.size = sizeof options, .threads = 2};
  options.workspace_bytes = workspaceBytes(options.threads);
  options.workspace = guarded(options.workspace_bytes);
  return options;
}

static void infer(const tcc_model_descriptor *model, int64_t batch) {
  const tcc_model_info *info = model->info;
  void *inputs[info->input_count + 1], *outputs[info->output_count + 1];
  for (int64_t i = 0; i < info->input_count; ++i)
    inputs[i] = readArray(bytesOf(&info->inputs[i], batch));
  for (int64_t i = 0; i < info->output_count; ++i)
    outputs[i] = guarded(bytesOf(&info->outputs[i], batch));

  tcc_instance_options options = optionsFor(model->workspace_bytes);
  tcc_instance *instance;
  tcc_status status = model->create(&options, &instance);
  require(status == TCC_OK, model->last_error(NULL));
  status = model->run(instance, batch, (const void *const *)inputs, outputs);
  require(status == TCC_OK, model->last_error(instance));
  model->destroy(instance);

  for (int64_t i = 0; i < info->output_count; ++i)
    fwrite(outputs[i], 1, bytesOf(&info->outputs[i], batch), stdout);
}

static void *trainingArray(const tcc_training_descriptor *step, tcc_instance *instance, int64_t i) {
  int64_t role = step->info->arrays[i].role;
  size_t bytes = bytesOf(&step->info->arrays[i].port, step->info->batch);
  if (role == TCC_ROLE_INPUT || role == TCC_ROLE_OUTPUT_GRADIENT)
    return readArray(bytes);
  void *array = guarded(bytes);
  if (role == TCC_ROLE_PARAMETER || role == TCC_ROLE_BUFFER)
    memcpy(array, step->initial_value(instance, i), bytes);
  if (role == TCC_ROLE_PARAMETER_GRADIENT)
    memset(array, 0, bytes);
  if (role == TCC_ROLE_SETTINGS)
    *(tcc_training_settings *)array = (tcc_training_settings){step->info->batch, 1, 0};
  for (size_t n = 0; role == TCC_ROLE_GRADIENT_SCALES && n < bytes / sizeof(float); ++n)
    ((float *)array)[n] = 1;
  return array;
}

static void train(const tcc_model_descriptor *model) {
  const tcc_training_descriptor *step = model->training;
  const tcc_training_info *info = step->info;
  tcc_instance_options options = optionsFor(step->workspace_bytes);
  tcc_instance *instance;
  tcc_status status = step->create(&options, &instance);
  require(status == TCC_OK, model->last_error(NULL));
  void *arrays[info->array_count];
  for (int64_t i = 0; i < info->array_count; ++i)
    arrays[i] = trainingArray(step, instance, i);
  int failed = step->forward(instance, arrays) || step->backward(instance, arrays);
  require(!failed, model->last_error(instance));
  model->destroy(instance);

  for (int role = TCC_ROLE_INPUT_GRADIENT; role <= TCC_ROLE_PARAMETER_GRADIENT; ++role)
    for (int64_t i = 0; i < info->array_count; ++i)
      if (info->arrays[i].role == role)
        fwrite(arrays[i], 1, bytesOf(&info->arrays[i].port, info->batch), stdout);
}

int main(int count, char **arguments) {
  require(count == 3, "usage: run_model LIBRARY BATCH");
  void *library = dlopen(arguments[1], RTLD_NOW);
  require(library != NULL, dlerror());
  const tcc_model_descriptor *(*describe)(void);
  *(void **)&describe = dlsym(library, "model_descriptor");

  // The results must not depend on this.
  fesetround(FE_UPWARD);
  if (strcmp(arguments[2], "train") == 0)
    train(describe());
  else
    infer(describe(), strtol(arguments[2], NULL, 10));
  require(fegetround() == FE_UPWARD, "the rounding mode was not restored");
  fprintf(stderr, "%s\n", describe()->info->cpu);
  return 0;
}
