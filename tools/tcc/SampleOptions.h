#pragma once

#include "runtime/datasets/SampleFormat.h"
#include "runtime/training/Objective.h"
#include "runtime/training/Predictor.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// The samples in one call of a model with a run-time batch.
Option batchSizeOption();
int64_t readBatchSize(const Arguments &arguments);

/// --labels, --loss and the options about classes.
std::vector<Option> labelOptions();
Option oneBasedOption();
LabelOptions readLabelOptions(const Arguments &arguments);

/// How the model that is the first operand takes samples, given the options for images.
SampleFormat readSampleFormat(const Arguments &arguments, const Module &module);
SampleFormat readSampleFormat(const Arguments &arguments, const Model &model);

} // namespace tcc
