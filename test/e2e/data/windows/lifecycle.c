// Usage: lifecycle DLL [WEIGHTS]. Checks what a Windows program relies on in a model named "model"
// of one input and one output, and prints the kernels that it chose and its threads.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tcc/model.h>
#include <windows.h>

static const tcc_model_descriptor *model;
static float *input;

static void require(int holds, const char *message) {
  if (holds)
    return;
  fprintf(stderr, "%s\n", message);
  exit(1);
}

static tcc_instance *create(int32_t threads, const char *weights) {
  tcc_instance_options options = {sizeof options, threads, .weights_path = weights};
  tcc_instance *instance;
  tcc_status status = model->create(&options, &instance);
  require(status == TCC_OK, model->last_error(NULL));
  return instance;
}

static void *run(tcc_instance *instance) {
  void *output = malloc(model->info->outputs->bytes);
  require(model->run(instance, 1, (const void *[]){input}, &output) == TCC_OK, "a call failed");
  return output;
}

/// Unlike Linux, Windows has a function keep ten of the vector registers.
static void checkVectorRegisters(tcc_instance *instance) {
  register double first __asm__("xmm6") = 6, last __asm__("xmm15") = 15;
  __asm__ volatile("" : "+x"(first), "+x"(last));
  free(run(instance));
  __asm__ volatile("" : "+x"(first), "+x"(last));
  require(first == 6 && last == 15, "a call changed a register that it must keep");
}

int main(int count, char **arguments) {
  HMODULE library = LoadLibraryA(arguments[1]);
  require(library != NULL, "the DLL cannot be loaded");
  const tcc_model_descriptor *(*describe)(void);
  *(FARPROC *)&describe = GetProcAddress(library, "model_descriptor");
  model = describe();
  input = malloc(model->info->inputs->bytes);
  for (size_t i = 0; i < model->info->inputs->bytes / sizeof *input; ++i)
    input[i] = (float)(i % 7) - 3;

  const char *weights = count > 2 ? arguments[2] : NULL;
  tcc_instance *alone = create(1, weights), *several = create(0, weights);
  printf("%s %d\n", model->info->cpu, model->threads(several));
  void *expected = run(alone);
  checkVectorRegisters(alone);
  for (int call = 0; call < 200; ++call) {
    // Long enough for the threads to fall asleep.
    Sleep(call % 20 ? 0 : 5);
    require(!memcmp(run(several), expected, model->info->outputs->bytes), "the threads matter");
  }
  int hasThreads = model->threads(several) > 1;
  model->destroy(alone);
  model->destroy(several);
  FreeLibrary(library);
  require(!GetModuleHandleA(arguments[1]), "the DLL stays loaded after its instances");

  library = LoadLibraryA(arguments[1]);
  *(FARPROC *)&describe = GetProcAddress(library, "model_descriptor");
  model = describe();
  free(run(create(0, weights)));
  FreeLibrary(library);
  require(!hasThreads || GetModuleHandleA(arguments[1]), "the DLL was unloaded under its threads");
  return 0;
}
