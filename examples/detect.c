/* Prints the boxes that a detector finds in a photograph. docs/data.md shows how to compile one.
 *
 *   cc -std=c99 -Iruntime/include examples/detect.c -Lbuild/lib -ltcc_runtime -o build/detect
 *   LD_LIBRARY_PATH=build/lib build/detect detr.so photograph.ppm
 */
#include <tcc/runtime.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { Scores, Labels, Boxes, OutputCount };

static void require(int holds, const char *message) {
  if (holds)
    return;
  fprintf(stderr, "%s\n", message ? message : tcc_last_error());
  exit(1);
}

/* Reads a binary PPM image as three planes of values from 0 to 1. */
static tcc_tensor *read_image(const char *path) {
  const char *problem = "the image must be a binary PPM of 8 bits, without comments";
  FILE *file = fopen(path, "rb");
  char width[8], height[8], separator;
  require(file && fscanf(file, "P6 %7s %7s 255%c", width, height, &separator) == 3, problem);
  int64_t shape[] = {3, strtol(height, NULL, 10), strtol(width, NULL, 10)};
  tcc_tensor *image;
  require(tcc_tensor_create(TCC_F32, 3, shape, &image) == TCC_OK, NULL);
  float *planes = tcc_tensor_data(image);
  for (int64_t pixel = 0, count = shape[1] * shape[2]; pixel < count; ++pixel) {
    unsigned char colours[3];
    require(fread(colours, 1, 3, file) == 3, problem);
    for (int plane = 0; plane < 3; ++plane)
      planes[plane * count + pixel] = colours[plane] / 255.0f;
  }
  fclose(file);
  return image;
}

int main(int argc, char **argv) {
  require(argc == 3, "usage: detect DETECTOR.so IMAGE.ppm");
  tcc_model *model;
  tcc_tensor *image = read_image(argv[2]), *found[OutputCount] = {NULL};
  require(tcc_model_open(argv[1], NULL, &model) == TCC_OK, NULL);
  /* Each output comes back with a row for each thing that was found. */
  require(tcc_model_run(model, &image, 1, found, OutputCount) == TCC_OK, NULL);

  const float *scores = tcc_tensor_data(found[Scores]), *box = tcc_tensor_data(found[Boxes]);
  const int64_t *labels = tcc_tensor_data(found[Labels]);
  for (int64_t i = 0; i < tcc_tensor_shape(found[Scores])[0]; ++i, box += 4)
    printf("class %" PRId64 ", score %.3f, box %.3f %.3f %.3f %.3f\n", labels[i], scores[i], box[0],
           box[1], box[2], box[3]);

  for (int i = 0; i < OutputCount; ++i)
    tcc_tensor_release(found[i]);
  tcc_tensor_release(image);
  tcc_model_close(model);
  return 0;
}
