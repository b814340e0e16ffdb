/* Predicts, evaluates and trains on any number of samples, as the commands and Python do.
 * The conventions of storage.h hold. Start options from their _DEFAULTS; NULL means those. */
#pragma once

#include "module.h"
#include "runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Labelled samples. Here and below, a tensor of samples or labels has a row for each along its
 * first axis. A row has the shape of one sample, but for extents of 1, or is flat. Floats are
 * converted to the model's type and not scaled. */
typedef struct tcc_dataset tcc_dataset;

/* Takes a tensor for each input of the model. A label is a class's number, or the values that the
 * output should have. The data set shares the tensors' elements. */
tcc_status tcc_dataset_from_tensors(tcc_tensor *const *inputs, int64_t input_count,
                                    const tcc_tensor *labels, tcc_dataset **out);

/* The samples that a reader is asked for. Later releases only append fields. */
typedef struct tcc_sample_request {
  void *context;
  int64_t count;
  const int64_t *samples;
  int64_t input_count;
  /* The reader puts a tensor of `count` rows into each. They are released for it, also if it fails.
   */
  tcc_tensor **inputs;
} tcc_sample_request;

/* Any status but TCC_OK ends the work with that status. */
typedef tcc_status (*tcc_sample_reader)(const tcc_sample_request *request);

/* For samples that are loaded or changed when they are needed. There is one for each label. */
tcc_status tcc_dataset_from_reader(tcc_sample_reader read, void *context, const tcc_tensor *labels,
                                   tcc_dataset **out);

void tcc_dataset_close(tcc_dataset *dataset);

/* Runs a model on any number of samples, whatever batch it was compiled for. */
typedef struct tcc_predictor tcc_predictor;

/* `outputs` are the indices of the outputs to give; a count of 0 means the first alone. The model,
 * module or instance must outlive the predictor. A module predicts in evaluation mode. */
tcc_status tcc_predictor_from_model(tcc_model *model, const int64_t *outputs, int64_t output_count,
                                    tcc_predictor **out);
tcc_status tcc_predictor_from_module(tcc_module *module, const int64_t *outputs,
                                     int64_t output_count, tcc_predictor **out);
tcc_status tcc_predictor_from_instance(const tcc_model_descriptor *descriptor,
                                       tcc_instance *instance, const int64_t *outputs,
                                       int64_t output_count, tcc_predictor **out);
void tcc_predictor_close(tcc_predictor *predictor);

/* 1 if the first extent of the model's arrays counts samples, and 0 if a call is one sample. */
int tcc_predictor_has_batch_axis(const tcc_predictor *predictor);
/* The samples in each call of the model, or 0 for a run-time batch. */
int64_t tcc_predictor_fixed_batch(const tcc_predictor *predictor);

/* Gives a new tensor for each of the predictor's outputs, with a row for each sample. */
tcc_status tcc_predict(tcc_predictor *predictor, tcc_tensor *const *inputs, int64_t input_count,
                       tcc_tensor **outputs, int64_t output_count);

/* The options below take these as well as any tcc_loss_kind. */
enum {
  /* As the commands choose: cross-entropy for classes and one-hot labels, binary cross-entropy, on
     probabilities or on logits, for other zeros and ones, and otherwise MSE. */
  TCC_LOSS_AUTO = -1,
  /* Cross-entropy for class numbers, and MSE for floats in the shape of the output. */
  TCC_LOSS_BY_SHAPE = -2
};

/* How well outputs match their labels. Later releases only append fields. */
typedef struct tcc_metrics {
  int64_t samples;
  /* The tcc_loss_kind that was used. */
  int64_t loss_kind;
  /* A figure that nothing counts towards, such as the accuracy of a regression, is NaN. */
  double loss;
  double mean_absolute_error;
  double top1;
  double top5;
  /* The sums behind them, which add up over several sets of samples. */
  double loss_sum;
  int64_t loss_count;
  double error_sum;
  int64_t error_count;
  int64_t in_top5;
  /* For each class from `first_class` on: its labels, and how many got the highest score. */
  int64_t first_class;
  int64_t class_count;
  const int64_t *class_samples;
  const int64_t *class_correct;
} tcc_metrics;

void tcc_metrics_release(tcc_metrics *metrics);

typedef struct tcc_evaluate_options {
  size_t size;
  int64_t loss;
  /* The label of the first class. */
  int64_t first_class;
  /* How many samples to read at a time; 0 means the model's fixed batch, or else 16. */
  int64_t batch_size;
} tcc_evaluate_options;
#define TCC_EVALUATE_DEFAULTS {sizeof(tcc_evaluate_options), TCC_LOSS_AUTO, 0, 0}

/* Compares the first of the predictor's outputs with the labels. */
tcc_status tcc_evaluate(tcc_predictor *predictor, const tcc_dataset *dataset,
                        const tcc_evaluate_options *options, tcc_metrics **out);

typedef int64_t tcc_fit_event;
enum { TCC_FIT_STEP = 0, TCC_FIT_EPOCH = 1, TCC_FIT_WARNING = 2 };

/* Valid during the call that gets it. Later releases only append fields and add events. */
typedef struct tcc_fit_report {
  void *context;
  /* A step or an epoch has finished, or there is a warning. */
  tcc_fit_event event;
  /* Counted from 1; 0 for a warning. */
  int64_t epoch;
  int64_t epoch_samples;
  /* Of the epoch's samples so far; NULL for a warning. */
  const tcc_metrics *training;
  /* NULL unless an epoch with validation has finished. */
  const tcc_metrics *validation;
  const char *warning;
} tcc_fit_report;

/* The defaults are those of `tcc train`. */
typedef struct tcc_fit_options {
  size_t size;
  int64_t loss;
  int64_t first_class;
  int64_t epochs;
  /* The samples in a step; 0 means the module's batch, or 32 if that is 1. */
  int64_t batch_size;
  int64_t shuffle;
  /* Decides the order, the split and, with the module's own seed, dropout. */
  uint64_t seed;
  /* 1 lets the learning rate fall to 0 by the last step. The optimizer keeps its own. */
  int64_t cosine_schedule;
  /* Limits the L2 norm of each step's gradients, unless it is 0. */
  double clip_norm;
  /* Samples to measure after each epoch, or else the share of the data set to hold back. */
  const tcc_dataset *validation;
  double validation_split;
  /* May be NULL. A result other than 0 ends the training early, and without a failure. */
  int (*report)(const tcc_fit_report *report);
  /* If not NULL, it is called in place of tcc_optimizer_step. */
  tcc_status (*update)(void *context);
  void *context;
  /* The learning rate rises from 0 over so many epochs, or a share of one, before any schedule. */
  double warmup_epochs;
  /* The share of each class label that is spread evenly over all classes, in training only. */
  double label_smoothing;
} tcc_fit_options;
#define TCC_FIT_DEFAULTS                                                                           \
  {sizeof(tcc_fit_options), TCC_LOSS_AUTO, 0, 1, 0, 1, 0, 0, 0, NULL, 0, NULL, NULL, NULL, 0, 0}

/* Trains the module's first output towards the labels, and leaves it in training mode. Every label
 * is checked first. A loss or a weight that is not finite gives TCC_ERROR_INVALID_VALUE. */
tcc_status tcc_fit(tcc_module *module, tcc_optimizer *optimizer, const tcc_dataset *dataset,
                   const tcc_fit_options *options);

/* The rest are the parts of tcc_evaluate and tcc_fit, for work that is spread over processes. Of
 * their options, only `loss` and `first_class` count. */

/* Checks labels for an output whose rows have this shape. */
tcc_status tcc_check_labels(int32_t rank, const int64_t *shape, const tcc_tensor *labels,
                            const tcc_evaluate_options *options);

/* Compares rows of an output with their labels. */
tcc_status tcc_measure(const tcc_tensor *output, const tcc_tensor *labels,
                       const tcc_evaluate_options *options, tcc_metrics **out);

/* The loss that tcc_fit would train with. */
tcc_status tcc_choose_loss(tcc_module *module, const tcc_dataset *dataset,
                           const tcc_evaluate_options *options, tcc_loss_kind *loss);

/* Fills `order` with the samples 0 to `count` - 1, as tcc_fit shuffles them in an epoch, which is
 * counted from 1. */
tcc_status tcc_epoch_order(uint64_t seed, int64_t epoch, int64_t *order, int64_t count);

/* Takes the data set as one batch, and sets the module's gradients to those of its `loss_sum`. */
tcc_status tcc_compute_gradients(tcc_module *module, const tcc_dataset *dataset,
                                 const tcc_evaluate_options *options, tcc_metrics **out);

#ifdef __cplusplus
}
#endif
