/* Trains a model on the tensors "x" and "y" of a file, measures it, and saves its weights.
 *
 *   tcc compile model.pt2 --train -o model.so
 *   cc -std=c99 -Iruntime/include examples/train.c -Lbuild/lib -ltcc_runtime -o build/train
 *   LD_LIBRARY_PATH=build/lib build/train model.so data.npz trained.safetensors
 *
 * It writes the same file as
 *
 *   tcc train model.so data.npz --optimizer adam --epochs 3 --seed 7 -o trained.safetensors
 */
#include <tcc/checkpoint.h>
#include <tcc/training.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static void check(tcc_status status) {
  if (status == TCC_OK)
    return;
  fprintf(stderr, "%s\n", tcc_last_error());
  exit(1);
}

static tcc_dataset *read_dataset(const char *path) {
  tcc_checkpoint *file;
  tcc_tensor *samples, *labels;
  tcc_dataset *dataset;
  check(tcc_checkpoint_open(path, &file));
  check(tcc_checkpoint_read(file, "x", &samples));
  check(tcc_checkpoint_read(file, "y", &labels));
  check(tcc_dataset_from_tensors(&samples, 1, labels, &dataset));
  tcc_tensor_release(samples);
  tcc_tensor_release(labels);
  tcc_checkpoint_close(file);
  return dataset;
}

static int show(const tcc_fit_report *report) {
  if (report->event == TCC_FIT_EPOCH)
    printf("epoch %" PRId64 ": loss %.4f\n", report->epoch, report->training->loss);
  if (report->event == TCC_FIT_WARNING)
    fprintf(stderr, "warning: %s\n", report->warning);
  return 0;
}

int main(int argc, char **argv) {
  if (argc != 4) {
    fprintf(stderr, "usage: train MODEL.so DATA OUT\n");
    return 2;
  }
  tcc_module *module;
  tcc_optimizer *optimizer;
  check(tcc_module_open(argv[1], NULL, &module));
  check(tcc_optimizer_adam(module, NULL, &optimizer));
  tcc_dataset *dataset = read_dataset(argv[2]);

  tcc_fit_options options = TCC_FIT_DEFAULTS;
  options.epochs = 3;
  options.seed = 7;
  options.report = show;
  check(tcc_fit(module, optimizer, dataset, &options));
  check(tcc_module_save(module, argv[3]));

  tcc_predictor *predictor;
  tcc_metrics *metrics;
  check(tcc_predictor_from_module(module, NULL, 0, &predictor));
  check(tcc_evaluate(predictor, dataset, NULL, &metrics));
  printf("trained: loss %.4f, top-1 %.4f\n", metrics->loss, metrics->top1);

  tcc_metrics_release(metrics);
  tcc_predictor_close(predictor);
  tcc_dataset_close(dataset);
  tcc_optimizer_close(optimizer);
  tcc_module_close(module);
  return 0;
}
