/* Classifies a picture with a model that is linked into the program.
 *
 *   build/bin/tcc compile examples/demo/fashion.pt2 -o build/fashion.o
 *   cc -std=c99 -Ibuild examples/classify.c build/fashion.o -o build/classify
 *   build/classify examples/demo/sneaker.pgm
 */
#include "fashion.h"

#include <stdio.h>

static const char *const classes[FASHION_OUTPUT0_SIZE] = {
    "t-shirt", "trouser", "pullover", "dress", "coat",
    "sandal",  "shirt",   "sneaker",  "bag",   "ankle-boot"};

/* Reads a binary PGM image of 28 by 28 as values from 0 to 1. Returns whether it could. */
static int read_image(const char *path, float *pixels) {
  unsigned char bytes[FASHION_INPUT_SIZE];
  char separator;
  FILE *file = fopen(path, "rb");
  if (!file)
    return 0;
  int whole = fscanf(file, "P5 28 28 255%c", &separator) == 1 &&
              fread(bytes, 1, sizeof bytes, file) == sizeof bytes;
  fclose(file);
  for (int i = 0; whole && i < FASHION_INPUT_SIZE; ++i)
    pixels[i] = bytes[i] / 255.0f;
  return whole;
}

int main(int argc, char **argv) {
  float pixels[FASHION_INPUT_SIZE], scores[FASHION_OUTPUT0_SIZE];
  if (argc != 2 || !read_image(argv[1], pixels)) {
    fprintf(stderr, "usage: classify IMAGE, a binary PGM of 28 by 28 pixels\n");
    return 2;
  }

  tcc_instance *instance;
  if (fashion_create(NULL, &instance) != TCC_OK ||
      fashion_run(instance, pixels, scores) != TCC_OK) {
    fprintf(stderr, "%s\n", fashion_last_error(instance));
    fashion_destroy(instance);
    return 1;
  }
  fashion_destroy(instance);

  int best = 0;
  for (int i = 1; i < FASHION_OUTPUT0_SIZE; ++i)
    best = scores[i] > scores[best] ? i : best;
  puts(classes[best]);
  return 0;
}
