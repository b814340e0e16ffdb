// The functions of a `tcc_training_descriptor`. Those of Instance.h serve its instances too.
#pragma once

#include "runtime/core/Tables.h"

tcc_status tccCreateTraining(const TccTraining *training, const tcc_instance_options *options,
                             tcc_instance **instance);

/// Null for an array that has none.
const void *tccInitialValue(const TccTraining *training, const tcc_instance *instance,
                            int64_t array);

tcc_status tccForward(const TccTraining *training, tcc_instance *instance, void *const *arrays);
tcc_status tccBackward(const TccTraining *training, tcc_instance *instance, void *const *arrays);

/// Called once, with the index of the model's chosen program. Null for a model without the step.
const tcc_training_descriptor *tccDescribeTraining(int64_t variant);
