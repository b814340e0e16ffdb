/* Trains a model that was compiled with --train: the module, its optimizers, and losses.
 * The conventions of storage.h hold. A module and its optimizers serve one call at a time. */
#pragma once

#include "model.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model with parameters, gradients and buffers of its own, as a torch.nn.Module has. */
typedef struct tcc_module tcc_module;

/* Later releases only append fields. */
typedef struct tcc_module_info {
  /* The most samples that backward can follow; 1 if no input is batched. */
  int64_t batch;
  /* Whether the model was exported in training mode, so that the two modes differ. */
  int64_t has_training_mode;
  int64_t input_count;
  const tcc_port *inputs;
  int64_t output_count;
  const tcc_port *outputs;
  /* In the order of PyTorch's parameters(), and so of the flat vectors. */
  int64_t parameter_count;
  const tcc_port *parameters;
  int64_t buffer_count;
  const tcc_port *buffers;
  /* Those of forward come first. */
  int64_t layer_count;
  int64_t forward_layer_count;
  const tcc_layer *layers;
} tcc_module_info;

/* A new module has the weights that it was compiled with, gradients of zero, and the mode that it
 * was exported in. `options` may be NULL. */
tcc_status tcc_module_open(const char *path, const tcc_instance_options *options, tcc_module **out);
tcc_status tcc_module_from_descriptor(const tcc_model_descriptor *descriptor,
                                      const tcc_instance_options *options, tcc_module **out);

/* What a clone shares with its original; it gets copies of the rest. Add them, or give 0. */
enum {
  TCC_SHARE_WEIGHTS = 1, /* parameters and buffers */
  TCC_SHARE_GRADIENTS = 2
};

/* Also copies the mode, seed, scales and what is frozen, but not the state saved by forward. NULL
 * `options` keep the thread count. Clones run in parallel, unless they change what they share. */
tcc_status tcc_module_clone(const tcc_module *module, int32_t share,
                            const tcc_instance_options *options, tcc_module **out);

/* Its tensors, clones and optimizers stay valid. */
void tcc_module_close(tcc_module *module);

/* Valid until the module is closed. */
const tcc_module_info *tcc_module_get_info(const tcc_module *module);

/* Training uses batch statistics and dropout, and updates running statistics. */
void tcc_module_set_training(tcc_module *module, int training);
int tcc_module_is_training(const tcc_module *module);

/* Restarts the sequence of dropout's masks. A new module has the seed 0. */
void tcc_module_seed(tcc_module *module, int64_t seed);

/* Tensors are as for tcc_model_run: an output that is NULL gets a new tensor. Batched inputs hold
 * up to `batch` samples. Evaluation takes any number, but backward cannot follow more. */
tcc_status tcc_module_forward(tcc_module *module, tcc_tensor *const *inputs, int64_t input_count,
                              tcc_tensor **outputs, int64_t output_count);

enum {
  TCC_BACKWARD_INPUTS = 1,     /* returns the inputs' gradients */
  TCC_BACKWARD_PARAMETERS = 2, /* adds to the parameters' gradients */
  TCC_BACKWARD_ALL = 3
};

/* Follows the last forward, any number of times until the weights change. An output gradient that
 * is NULL means zeros. An input gradient that is NULL gets a new tensor, unless the input is not
 * floating-point. Without TCC_BACKWARD_INPUTS, the last two arguments are ignored. */
tcc_status tcc_module_backward(tcc_module *module, int32_t parts,
                               tcc_tensor *const *output_gradients, int64_t output_count,
                               tcc_tensor **input_gradients, int64_t input_count);

tcc_status tcc_module_zero_gradients(tcc_module *module);

/* Scales the gradients down to an L2 norm of `max_norm`, as clip_grad_norm_ does. `norm`, which may
 * be NULL, gets the norm before that. */
tcc_status tcc_module_clip_gradients(tcc_module *module, double max_norm, double *norm);

/* Forgets the last forward, and frees the memory of its activations. */
void tcc_module_clear_state(tcc_module *module);

/* These four give views, in PyTorch's layout: writing to one changes the module. */
tcc_status tcc_module_get(const tcc_module *module, const char *parameter_or_buffer,
                          tcc_tensor **out);
tcc_status tcc_module_get_gradient(const tcc_module *module, const char *parameter,
                                   tcc_tensor **out);
/* One f32 vector each, as from parameters_to_vector. */
tcc_status tcc_module_flat_parameters(const tcc_module *module, tcc_tensor **out);
tcc_status tcc_module_flat_gradients(const tcc_module *module, tcc_tensor **out);

/* Copies a tensor of the same shape, and of any type. */
tcc_status tcc_module_set(tcc_module *module, const char *parameter_or_buffer,
                          const tcc_tensor *value);

/* A pattern is the name of a parameter or layer, or a glob such as "layer[12].*.bias", and must
 * match. Backward and optimizers pass over a frozen parameter. */
tcc_status tcc_module_freeze(tcc_module *module, const char *pattern);
/* What was frozen when compiling stays so; it is an error if nothing else matches. */
tcc_status tcc_module_unfreeze(tcc_module *module, const char *pattern);
/* 1 if the parameter gets a gradient; 0 if it is frozen or unused, or there is none. */
int tcc_module_is_trainable(const tcc_module *module, const char *parameter);

/* Multiplies what backward adds to the matching gradients. A bias is a parameter whose own name
 * starts or ends with "bias", and a weight is any other. Both scales start at 1. */
tcc_status tcc_module_set_gradient_scales(tcc_module *module, const char *pattern,
                                          double weight_scale, double bias_scale);

/* Takes parameters and buffers from any file that tcc/checkpoint.h reads, from under `key` unless
 * that is NULL. With `partial`, tensors may be missing, extra or misshapen. `report`, which may be
 * NULL, gets what was passed over, valid until the next load. A failure changes nothing. */
tcc_status tcc_module_load(tcc_module *module, const char *path, const char *key, int partial,
                           const char **report);

/* Writes a state dict. The extension chooses the format, as in tcc/saver.h. */
tcc_status tcc_module_save(const tcc_module *module, const char *path);

/* Writes the .pt2, TorchScript or ONNX file `original` to `path`, with the module's weights. */
tcc_status tcc_module_save_model(const tcc_module *module, const char *original, const char *path);

/* One entry for each of the info's layers. */
const tcc_layer_counters *tcc_module_profile(const tcc_module *module);
void tcc_module_reset_profile(tcc_module *module);

/* Optimizers, as torch.optim defines them. Start options from their _DEFAULTS. */
typedef struct tcc_optimizer tcc_optimizer;

typedef struct tcc_sgd_options {
  size_t size;
  double learning_rate;
  double momentum;
  double dampening;
  double weight_decay;
  int64_t nesterov;
} tcc_sgd_options;
#define TCC_SGD_DEFAULTS {sizeof(tcc_sgd_options), 1e-3, 0, 0, 0, 0}

typedef struct tcc_adam_options {
  size_t size;
  double learning_rate;
  double beta1;
  double beta2;
  double epsilon;
  double weight_decay;
  /* 1 for AdamW. */
  int64_t decoupled_weight_decay;
} tcc_adam_options;
#define TCC_ADAM_DEFAULTS {sizeof(tcc_adam_options), 1e-3, 0.9, 0.999, 1e-8, 0, 0}

/* NULL `options` mean the defaults. */
tcc_status tcc_optimizer_sgd(tcc_module *module, const tcc_sgd_options *options,
                             tcc_optimizer **out);
tcc_status tcc_optimizer_adam(tcc_module *module, const tcc_adam_options *options,
                              tcc_optimizer **out);
void tcc_optimizer_close(tcc_optimizer *optimizer);

/* Updates each trainable parameter from its gradient, which stays as it is. */
tcc_status tcc_optimizer_step(tcc_optimizer *optimizer);

double tcc_optimizer_learning_rate(const tcc_optimizer *optimizer);
tcc_status tcc_optimizer_set_learning_rate(tcc_optimizer *optimizer, double learning_rate);

/* All that an optimizer remembers, as views to read or write: "step", an i64 for each parameter,
 * and the flat vectors "momentum_buffer" (if it has momentum), or "exp_avg" and "exp_avg_sq". */
int64_t tcc_optimizer_state_count(const tcc_optimizer *optimizer);
const char *tcc_optimizer_state_name(const tcc_optimizer *optimizer, int64_t index);
tcc_status tcc_optimizer_get_state(const tcc_optimizer *optimizer, const char *name,
                                   tcc_tensor **out);

/* The same in a tensor file, without the options. A failed load changes nothing. */
tcc_status tcc_optimizer_save(const tcc_optimizer *optimizer, const char *path);
tcc_status tcc_optimizer_load(tcc_optimizer *optimizer, const char *path);

/* Losses, each the mean that its namesake in torch.nn.functional gives. */
typedef int32_t tcc_loss_kind;
enum {
  /* The output is NxC or NxCx..., and the target has an integer for each of Nx...: a class, or -100
     to be ignored. A floating-point target of the output's shape holds probabilities. */
  TCC_LOSS_CROSS_ENTROPY = 0,
  /* The same, for an output of log-probabilities. */
  TCC_LOSS_NLL = 1,
  /* For the others, the target has the output's shape, but for extents of 1. */
  TCC_LOSS_BCE = 2,
  TCC_LOSS_BCE_WITH_LOGITS = 3,
  TCC_LOSS_MSE = 4,
  TCC_LOSS_L1 = 5
};

/* `gradient` may be NULL. If it points to NULL, it gets a new f32 tensor of the output's shape. */
tcc_status tcc_loss(tcc_loss_kind kind, const tcc_tensor *output, const tcc_tensor *target,
                    double *loss, tcc_tensor **gradient);

#ifdef __cplusplus
}
#endif
