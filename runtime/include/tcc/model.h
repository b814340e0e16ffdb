/* The types that compiled models share. Every generated header holds a copy. */
#ifndef TCC_MODEL_TYPES_V1
#define TCC_MODEL_TYPES_V1

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TCC_MODEL_ABI_VERSION 1

/* A model's workspace, threads and state. It serves one call at a time; instances run in parallel.
 */
typedef struct tcc_instance tcc_instance;

/* Calls item(work, i) once for each i below count, in any order and on any threads, and returns
   when all of the calls have. */
typedef void (*tcc_parallel_for)(void *context, int32_t count, void (*item)(void *, int32_t),
                                 void *work);

/* Zero it, then set size and whatever should differ from the default. */
typedef struct tcc_instance_options {
  /* sizeof(tcc_instance_options) */
  size_t size;
  /* The caller's thread included. 0 means TCC_NUM_THREADS, or else every usable CPU. */
  int32_t threads;
  /* Memory, at any address, that the instance uses in place of its own until it is destroyed. */
  void *workspace;
  size_t workspace_bytes;
  /* With this the instance starts no threads, and count never exceeds threads. */
  tcc_parallel_for parallel_for;
  void *parallel_for_context;
  /* For a model with separate weights: their file, if it is not beside the library or program. */
  const char *weights_path;
  /* Decides what the random ops draw, call after call. */
  uint64_t seed;
  /* A call fails once its loops on data have gone round this often in all. 0 sets no limit. */
  int64_t max_iterations;
  /* With this, every task runs on the caller's thread and is then reported. Kernels that could run
     side by side are numbered from 0, so a barrier comes before task 0 of kernel 0. */
  void (*observe_task)(void *context, int32_t kernel, int64_t task, int64_t nanoseconds);
  void *observe_task_context;
} tcc_instance_options;

/* An input or output. */
typedef struct tcc_port {
  const char *name;
  /* A tcc_dtype. */
  int64_t dtype;
  int64_t rank;
  /* With batched, the first extent is that of one sample: multiply it by the batch. With other
     run-time extents, this is the shape at their typical values. */
  const int64_t *shape;
  int64_t batched;
  /* The size of an array of that shape. */
  int64_t bytes;
} tcc_port;

/* A unit of the profile. A model with a run-time batch has a set for each of several batches. */
typedef struct tcc_layer {
  const char *name;
  const char *op;
  const char *schedule;
  int64_t batch;
  /* Per call, counted for the direct algorithm. */
  int64_t flops;
} tcc_layer;

typedef struct tcc_layer_counters {
  int64_t calls;
  int64_t total_ns;
  /* The latest call, on CLOCK_MONOTONIC. */
  int64_t last_start_ns;
  int64_t last_ns;
} tcc_layer_counters;

typedef struct tcc_model_info {
  const char *name;
  const char *cpu;
  int64_t input_count;
  const tcc_port *inputs;
  int64_t output_count;
  const tcc_port *outputs;
  int64_t has_runtime_batch;
  int64_t weights_bytes;
  /* Zero unless the model was compiled with --profile. */
  int64_t layer_count;
  const tcc_layer *layers;
} tcc_model_info;

/* What an array of a training step holds. */
enum {
  TCC_ROLE_INPUT = 0,
  TCC_ROLE_OUTPUT = 1,
  /* Always f32, in PyTorch's layout, and listed in the order of its parameters(). */
  TCC_ROLE_PARAMETER = 2,
  TCC_ROLE_BUFFER = 3,
  /* No array, but another name of the parameter or buffer `source`. */
  TCC_ROLE_ALIAS = 4,
  /* Forward writes here the next value of the buffer `source`. */
  TCC_ROLE_NEW_BUFFER = 5,
  /* Backward reads it. Only a floating-point output has one. */
  TCC_ROLE_OUTPUT_GRADIENT = 6,
  /* Backward writes it. Only a floating-point input has one. */
  TCC_ROLE_INPUT_GRADIENT = 7,
  /* Backward adds to it. A parameter has none if it was frozen when compiling, or is unused. */
  TCC_ROLE_PARAMETER_GRADIENT = 8,
  /* One float for each parameter gradient, in their order, which multiplies what is added. */
  TCC_ROLE_GRADIENT_SCALES = 9,
  /* A tcc_training_settings. */
  TCC_ROLE_SETTINGS = 10,
  /* The last array of a step with run-time extents other than the batch: one int64_t for each of
     the model's. Inputs, outputs and their gradients then have the shapes that the model has at
     those, where the batch is the step's own. */
  TCC_ROLE_EXTENTS = 11
};

typedef struct tcc_training_settings {
  /* How many samples count, from the first. The others must have finite results, as copies of a
     real sample do, and output gradients of zero. */
  int64_t samples;
  /* 1 for batch statistics, new running statistics and dropout; 0 for evaluation. */
  int64_t training;
  /* Decides dropout's masks. Use another for each step. */
  int64_t seed;
} tcc_training_settings;

typedef struct tcc_training_array {
  /* With batched, the shape and size are those of one sample, and the array holds `batch`. */
  tcc_port port;
  int64_t role;
  /* The array that this one is the gradient, next value or alias of, or else -1. */
  int64_t source;
} tcc_training_array;

typedef struct tcc_training_info {
  /* The samples in each batched array; 1 if no array is batched. */
  int64_t batch;
  /* Whether the model was exported in training mode, so that the two modes differ. */
  int64_t has_training_mode;
  int64_t array_count;
  const tcc_training_array *arrays;
  /* Those of forward come first. Their time is always counted. */
  int64_t layer_count;
  int64_t forward_layer_count;
  const tcc_layer *layers;
} tcc_training_info;

/* The bare training step of a model compiled with --train; tcc/module.h makes a module of it. Its
   instances are served by the descriptor's destroy, last_error, threads and profile functions. */
typedef struct tcc_training_descriptor {
  const tcc_training_info *info;
  tcc_status (*create)(const tcc_instance_options *options, tcc_instance **instance);
  size_t (*workspace_bytes)(int32_t threads);
  /* The value that a parameter or buffer was compiled with. Valid while the instance is. */
  const void *(*initial_value)(const tcc_instance *instance, int64_t array);
  /* Takes one pointer per array, and ignores those of gradients and aliases. Leaves in the
     workspace what backward needs. */
  tcc_status (*forward)(tcc_instance *instance, void *const *arrays);
  /* Takes the arrays of the last forward, unchanged, and may be called more than once. It skips the
     work for a gradient that is NULL; the input gradients must all be NULL, or none. */
  tcc_status (*backward)(tcc_instance *instance, void *const *arrays);
} tcc_training_descriptor;

/* A model behind one pointer. Later releases only append fields, or else raise abi_version. */
typedef struct tcc_model_descriptor {
  uint32_t abi_version;
  uint32_t size;
  const tcc_model_info *info;
  tcc_status (*create)(const tcc_instance_options *options, tcc_instance **instance);
  /* A model without a run-time batch takes a batch of 1, and runs at the shapes in its info. */
  tcc_status (*run)(tcc_instance *instance, int64_t batch, const void *const *inputs,
                    void *const *outputs);
  void (*destroy)(tcc_instance *instance);
  const char *(*last_error)(const tcc_instance *instance);
  size_t (*workspace_bytes)(int32_t threads);
  int32_t (*threads)(const tcc_instance *instance);
  const tcc_layer_counters *(*profile)(const tcc_instance *instance);
  void (*reset_profile)(tcc_instance *instance);
  /* NULL unless the model was compiled with --train. */
  const tcc_training_descriptor *training;
  /* NULL if the shapes are fixed, and may be for a batch of any size. Older models lack the field:
     see size. */
  const struct tcc_extents_descriptor *extents;
  /* Each entry point has a descriptor, and the model's own is the first. An instance serves them
     all. Older models lack these fields too. */
  const char *entry_name;
  int64_t entry_count;
  const struct tcc_model_descriptor *const *entries;
  /* NULL unless the model keeps state. */
  const struct tcc_state_descriptor *state;
} tcc_model_descriptor;

#ifdef __cplusplus
}
#endif

#endif

/* These have a guard of their own, since a header of an older release may have come first. */
#ifndef TCC_EXTENT_TYPES_V1
#define TCC_EXTENT_TYPES_V1

#ifdef __cplusplus
extern "C" {
#endif

/* A number that each call chooses, such as a height or a count of tokens. */
typedef struct tcc_extent {
  const char *name;
  int64_t min;
  /* The value that the schedules were chosen for. */
  int64_t typical;
  int64_t max;
} tcc_extent;

/* One dimension of an input or output. */
typedef struct tcc_dimension {
  /* As in Python: "3", "H" or "(H + 1) // 2". */
  const char *formula;
  int64_t is_fixed;
  /* If the size is scale * extents[extent] + offset, with a positive scale; otherwise negative. */
  int64_t extent;
  int64_t scale;
  int64_t offset;
} tcc_dimension;

/* The extent of a dimension whose size depends on the data. */
#define TCC_FROM_DATA (-2)

/* For an output with such a dimension, run takes one of these in place of an array, and fills it.
   The elements belong to the instance, and last until its next call. */
typedef struct tcc_result {
  const void *data;
  int64_t bytes;
  int64_t rank;
  int64_t shape[16];
} tcc_result;

typedef struct tcc_extents_info {
  /* In the order in which run takes them. A model with a run-time batch has only that. */
  int64_t extent_count;
  const tcc_extent *extents;
  /* For each port, as many as its rank. */
  const tcc_dimension *const *inputs;
  const tcc_dimension *const *outputs;
} tcc_extents_info;

/* Each function takes one value for each of the info's extents. */
typedef struct tcc_extents_descriptor {
  const tcc_extents_info *info;
  tcc_status (*run)(tcc_instance *instance, const int64_t *extents, const void *const *inputs,
                    void *const *outputs);
  /* Checks the extents as run does, and writes each port's shape, with -1 for what depends on the
     data. The instance, either list and any of their entries may be NULL. */
  tcc_status (*shapes)(tcc_instance *instance, const int64_t *extents, int64_t *const *inputs,
                       int64_t *const *outputs);
  /* 0 if the model refuses the extents. */
  size_t (*workspace_bytes)(int32_t threads, const int64_t *extents);
} tcc_extents_descriptor;

/* The tensors that an instance keeps from call to call. A call that fails leaves them as they were.
 */
typedef struct tcc_state_descriptor {
  /* The system gives this memory page by page, as it is written. */
  int64_t bytes;
  /* How many positions the caches that this entry point fills can hold, or 0 if that is unknown. */
  int64_t capacity;
  /* Whether the shapes of a call depend on how much the instance holds already. */
  int64_t shapes_calls;
  /* Makes the state that of a new instance. */
  tcc_status (*reset)(tcc_instance *instance);
  tcc_status (*copy)(tcc_instance *to, tcc_instance *from);
} tcc_state_descriptor;

#ifdef __cplusplus
}
#endif

#endif
