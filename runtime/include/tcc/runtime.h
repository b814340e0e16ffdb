/* Opens any compiled model and runs it on tensors, with types and shapes checked. A failure leaves
 * its message in tcc_last_error. */
#pragma once

#include "model.h"
#include "tensor.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A model with one instance. It serves one call at a time: open the file once for each thread, and
 * they share its weights. */
typedef struct tcc_model tcc_model;

/* Opens a shared library that tcc compiled. `options` may be NULL. */
tcc_status tcc_model_open(const char *path, const tcc_instance_options *options, tcc_model **out);

/* The same for a model that is linked into the program, from its NAME_descriptor(). */
tcc_status tcc_model_from_descriptor(const tcc_model_descriptor *descriptor,
                                     const tcc_instance_options *options, tcc_model **out);

void tcc_model_close(tcc_model *model);

/* A model that calls another entry point of the same instance. Close the two in any order. */
tcc_status tcc_model_entry(const tcc_model *model, const char *name, tcc_model **out);

/* A model with a new instance, which starts with a copy of this one's state. `options` may be NULL.
 */
tcc_status tcc_model_clone(const tcc_model *model, const tcc_instance_options *options,
                           tcc_model **out);

/* Restores the initial state, if the model keeps any. */
tcc_status tcc_model_reset(tcc_model *model);

/* The inputs, outputs and layers. Valid until the model is closed. */
const tcc_model_info *tcc_model_get_info(const tcc_model *model);

/* The run-time extents and each port's shape in terms of them, or NULL if the model has none. A
 * batch of any size need not be listed. Valid until the model is closed. */
const tcc_extents_info *tcc_model_get_extents(const tcc_model *model);

/* Tensors may have any strides, and the inputs' shapes give the run-time extents. An output that
 * is NULL gets a new tensor, which the caller releases; after a failure it is still NULL. */
tcc_status tcc_model_run(tcc_model *model, tcc_tensor *const *inputs, int64_t input_count,
                         tcc_tensor **outputs, int64_t output_count);

/* One entry for each of the info's layers, or NULL unless compiled with --profile. */
const tcc_layer_counters *tcc_model_profile(const tcc_model *model);
void tcc_model_reset_profile(tcc_model *model);

#ifdef __cplusplus
}
#endif
