/* Continues a list of token ids with a compiled decoder, and prints the new ones as they come.
 *
 *   cc -std=c99 -Iruntime/include examples/generate.c -Lbuild/lib -ltcc_runtime -o build/generate
 *   LD_LIBRARY_PATH=build/lib build/generate smol.so 504 3575 282
 */
#include <tcc/generate.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MostTokens = 4096 };

static int print_token(void *stream, int64_t token) {
  fprintf(stream, "%" PRId64 "\n", token);
  return fflush(stream) != 0;
}

int main(int argc, char **argv) {
  if (argc < 3 || argc - 2 > MostTokens) {
    fprintf(stderr, "usage: generate DECODER.so TOKEN...\n");
    return 2;
  }
  int64_t prompt[MostTokens];
  for (int i = 2; i < argc; ++i)
    prompt[i - 2] = strtoll(argv[i], NULL, 10);

  tcc_generate_options options = {.size = sizeof options, .max_new_tokens = 20};
  tcc_generator *generator = NULL;
  int failed = tcc_generator_open(argv[1], NULL, &generator) ||
               tcc_generate(generator, prompt, argc - 2, &options, print_token, stdout);
  if (failed)
    fprintf(stderr, "%s\n", tcc_last_error());
  tcc_generator_close(generator);
  return failed;
}
