#pragma once

#include "runtime/storage/Tensor.h"

#include <span>

namespace tcc {

double sigmoid(double x);
void applySoftmax(std::vector<double> &scores);

/// The softmax of logits or log-probabilities, the sigmoid of a lone logit, or the scores
/// themselves if they are probabilities already.
std::vector<double> probabilitiesOf(std::span<const double> scores);

/// The classes with the highest scores, best first. As in torch.topk, NaN is the largest.
std::vector<int64_t> topClasses(std::span<const double> scores, size_t count);

/// Whether no element is below 0 or above 1.
bool holdsProbabilities(const Tensor &output);

} // namespace tcc
