// Usage: run_model LIBRARY BATCH. Runs the model named "model" once, on two threads, from the
// inputs on standard input to the outputs on standard output. It names the chosen CPU on standard
// error. An inaccessible page follows each array.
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

int main(int count, char **arguments) {
  require(count == 3, "usage: run_model LIBRARY BATCH");
  void *library = dlopen(arguments[1], RTLD_NOW);
  require(library != NULL, dlerror());
  const tcc_model_descriptor *(*describe)(void);
  *(void **)&describe = dlsym(library, "model_descriptor");
  const tcc_model_descriptor *model = describe();
  const tcc_model_info *info = model->info;
  int64_t batch = strtol(arguments[2], NULL, 10);

  void *inputs[info->input_count + 1], *outputs[info->output_count + 1];
  for (int64_t i = 0; i < info->input_count; ++i) {
    size_t bytes = bytesOf(&info->inputs[i], batch);
    inputs[i] = guarded(bytes);
    require(fread(inputs[i], 1, bytes, stdin) == bytes, "too little input");
  }
  for (int64_t i = 0; i < info->output_count; ++i)
    outputs[i] = guarded(bytesOf(&info->outputs[i], batch));

  tcc_instance_options options = {.size = sizeof options, .threads = 2};
  options.workspace_bytes = model->workspace_bytes(options.threads);
  options.workspace = guarded(options.workspace_bytes);
  tcc_instance *instance;
  tcc_status status = model->create(&options, &instance);
  require(status == TCC_OK, model->last_error(NULL));
  // The results must not depend on this.
  fesetround(FE_UPWARD);
  status = model->run(instance, batch, (const void *const *)inputs, outputs);
  require(status == TCC_OK, model->last_error(instance));
  require(fegetround() == FE_UPWARD, "the rounding mode was not restored");
  model->destroy(instance);

  for (int64_t i = 0; i < info->output_count; ++i)
    fwrite(outputs[i], 1, bytesOf(&info->outputs[i], batch), stdout);
  fprintf(stderr, "%s\n", info->cpu);
  return 0;
}
