/* The types that compiled models share. Every generated header holds a copy. */
#ifndef TCC_MODEL_TYPES_V1
#define TCC_MODEL_TYPES_V1

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

#define TCC_MODEL_ABI_VERSION 1

/* A model's workspace and threads. It serves one call at a time; instances run in parallel. */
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
} tcc_instance_options;

/* An input or output. */
typedef struct tcc_port {
  const char *name;
  /* A tcc_dtype. */
  int64_t dtype;
  int64_t rank;
  /* With batched, the first extent is that of one sample: multiply it by the batch. */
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

/* A model behind one pointer. Later releases only append fields, or else raise abi_version. */
typedef struct tcc_model_descriptor {
  uint32_t abi_version;
  uint32_t size;
  const tcc_model_info *info;
  tcc_status (*create)(const tcc_instance_options *options, tcc_instance **instance);
  /* A model without a run-time batch takes a batch of 1. */
  tcc_status (*run)(tcc_instance *instance, int64_t batch, const void *const *inputs,
                    void *const *outputs);
  void (*destroy)(tcc_instance *instance);
  const char *(*last_error)(const tcc_instance *instance);
  size_t (*workspace_bytes)(int32_t threads);
  int32_t (*threads)(const tcc_instance *instance);
  const tcc_layer_counters *(*profile)(const tcc_instance *instance);
  void (*reset_profile)(tcc_instance *instance);
} tcc_model_descriptor;

#ifdef __cplusplus
}
#endif

#endif
