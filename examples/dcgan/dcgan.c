/* Trains a DCGAN on grey images of 28x28, and writes a picture of what it then generates.
 * docs/module.md has the commands. */
#include "tcc/checkpoint.h"
#include "tcc/module.h"

#include <math.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { Side = 28, Pixels = Side * Side, Grid = 8, Batch = Grid * Grid, Noise = 64 };

typedef struct Network {
  tcc_module *module;
  tcc_optimizer *optimizer;
  /* The first call makes these, and later calls fill them again. */
  tcc_tensor *output, *outputGradient;
} Network;

static void fail(const char *message) {
  fprintf(stderr, "dcgan: %s\n", message);
  exit(1);
}

static void check(tcc_status status) {
  if (status != TCC_OK)
    fail(tcc_last_error());
}

static Network openNetwork(const char *path) {
  Network network = {0};
  tcc_adam_options adam = TCC_ADAM_DEFAULTS;
  adam.learning_rate = 5e-4;
  adam.beta1 = 0.5;
  check(tcc_module_open(path, NULL, &network.module));
  check(tcc_optimizer_adam(network.module, &adam, &network.optimizer));
  return network;
}

static void closeNetwork(Network *network) {
  tcc_tensor_release(network->output);
  tcc_tensor_release(network->outputGradient);
  tcc_optimizer_close(network->optimizer);
  tcc_module_close(network->module);
}

static void update(Network *network) {
  check(tcc_optimizer_step(network->optimizer));
  check(tcc_module_zero_gradients(network->module));
}

static tcc_tensor *readImages(const char *path) {
  tcc_checkpoint *file;
  tcc_tensor *saved, *images;
  check(tcc_checkpoint_open(path, &file));
  check(tcc_checkpoint_read_at(file, 0, &saved));
  check(tcc_tensor_contiguous(saved, &images));
  tcc_tensor_release(saved);
  tcc_checkpoint_close(file);
  if (tcc_tensor_dtype(images) != TCC_U8 || !tcc_tensor_size(images) ||
      tcc_tensor_size(images) % Pixels)
    fail("the images must be a u8 array of Nx28x28");
  return images;
}

/* Fills a batch with random images, from -1 to 1 as the generator's are. */
static void drawImages(const tcc_tensor *images, tcc_tensor *batch) {
  float *values = tcc_tensor_data(batch);
  for (int sample = 0; sample < Batch; ++sample) {
    const uint8_t *image = tcc_tensor_data(images);
    image += rand() % (tcc_tensor_size(images) / Pixels) * Pixels;
    for (int i = 0; i < Pixels; ++i)
      *values++ = image[i] / 127.5f - 1;
  }
}

static double uniform(void) { return (rand() + 1.0) / (RAND_MAX + 1.0); }

static void generate(Network *generator, tcc_tensor *noise) {
  float *values = tcc_tensor_data(noise);
  for (int i = 0; i < Batch * Noise; ++i)
    values[i] = (float)(sqrt(-2 * log(uniform())) * cos(2 * acos(-1) * uniform()));
  check(tcc_module_forward(generator->module, &noise, 1, &generator->output, 1));
}

/* Returns the loss of calling all of `images` real (1) or fake (0). With `imageGradient`, backward
 * gives only that; without, it only adds to the discriminator's own gradients. */
static double judge(Network *discriminator, tcc_tensor *images, float label,
                    tcc_tensor **imageGradient) {
  tcc_tensor *labels;
  double loss;
  check(tcc_tensor_create(TCC_F32, 1, (int64_t[]){Batch}, &labels));
  check(tcc_storage_fill(tcc_tensor_storage(labels), label));
  check(tcc_module_forward(discriminator->module, &images, 1, &discriminator->output, 1));
  check(tcc_loss(TCC_LOSS_BCE_WITH_LOGITS, discriminator->output, labels, &loss,
                 &discriminator->outputGradient));
  check(tcc_module_backward(discriminator->module,
                            imageGradient ? TCC_BACKWARD_INPUTS : TCC_BACKWARD_PARAMETERS,
                            &discriminator->outputGradient, 1, imageGradient, 1));
  tcc_tensor_release(labels);
  return loss;
}

static void writePicture(const tcc_tensor *samples, const char *path) {
  static uint8_t picture[Grid * Side][Grid * Side];
  const float *values = tcc_tensor_data(samples);
  for (int sample = 0; sample < Batch; ++sample)
    for (int i = 0; i < Pixels; ++i)
      picture[sample / Grid * Side + i / Side][sample % Grid * Side + i % Side] =
          (uint8_t)lroundf((*values++ + 1) * 127.5f);
  png_image png = {.version = PNG_IMAGE_VERSION, .width = Grid * Side, .height = Grid * Side};
  if (!png_image_write_to_file(&png, path, 0, picture, 0, NULL))
    fail(png.message);
}

int main(int argc, char **argv) {
  if (argc != 6) {
    fputs("usage: dcgan GENERATOR.so DISCRIMINATOR.so IMAGES STEPS OUT.png\n", stderr);
    return 2;
  }
  Network generator = openNetwork(argv[1]), discriminator = openNetwork(argv[2]);
  tcc_tensor *images = readImages(argv[3]), *real, *noise;
  check(tcc_tensor_create(TCC_F32, 4, (int64_t[]){Batch, 1, Side, Side}, &real));
  check(tcc_tensor_create(TCC_F32, 4, (int64_t[]){Batch, Noise, 1, 1}, &noise));

  for (long step = 1, steps = strtol(argv[4], NULL, 10); step <= steps; ++step) {
    drawImages(images, real);
    generate(&generator, noise);
    double judging = judge(&discriminator, real, 1, NULL);
    judging += judge(&discriminator, generator.output, 0, NULL);
    update(&discriminator);

    /* The gradient of the discriminator's input is that of the generator's output. */
    double forging = judge(&discriminator, generator.output, 1, &generator.outputGradient);
    check(tcc_module_backward(generator.module, TCC_BACKWARD_PARAMETERS, &generator.outputGradient,
                              1, NULL, 0));
    update(&generator);
    if (step == 1 || step % 100 == 0 || step == steps)
      printf("step %ld: discriminator's loss %.4f, generator's %.4f\n", step, judging, forging);
  }

  tcc_module_set_training(generator.module, 0);
  generate(&generator, noise);
  writePicture(generator.output, argv[5]);
  tcc_tensor_release(images);
  tcc_tensor_release(real);
  tcc_tensor_release(noise);
  closeNetwork(&generator);
  closeNetwork(&discriminator);
  return 0;
}
