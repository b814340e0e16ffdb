#include "runtime/module/Loss.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cmath>

namespace tcc {
namespace {

[[noreturn]] void rejectTarget(const Tensor &output, const Tensor &target,
                               const std::string &need) {
  throw Error("the target is " + std::string(dtypeName(target.dtype())) + " " +
              formatShape(target.shape()) + ", but an output of " + formatShape(output.shape()) +
              " needs " + need);
}

/// Turns `scores` into their log-softmax.
void normalize(std::vector<double> &scores) {
  const double most = std::ranges::max(scores);
  double total = 0;
  for (double score : scores)
    total += std::exp(score - most);
  const double logTotal = std::log(total);
  for (double &score : scores)
    score = score - most - logTotal;
}

Loss classLoss(bool fromLogits, const Tensor &output, const Tensor &target, double smoothing) {
  Extents positions = output.shape();
  const size_t classAxis = positions.size() > 1;
  if (positions.empty() || positions[classAxis] == 0)
    throw Error("an output of " + formatShape(positions) + " has no axis of classes");
  const int64_t classes = positions[classAxis];
  const int64_t inner = elementCount({positions.begin() + classAxis + 1, positions.end()});
  positions.erase(positions.begin() + classAxis);

  const bool soft = isFloat(target.dtype());
  if (soft ? target.shape() != output.shape()
           : withoutOnes(target.shape()) != withoutOnes(positions))
    rejectTarget(output, target,
                 "integer classes of shape " + formatShape(positions) +
                     ", or probabilities of its own shape");
  const auto scores = doublesOf(output);
  const auto wanted = doublesOf(target);

  Loss loss = {0, elementCount(positions), Tensor::zeros(DType::F32, output.shape())};
  loss.count -= soft ? 0 : std::ranges::count(wanted, ignoredClass);
  auto *gradient = reinterpret_cast<float *>(loss.gradient.data());
  std::vector<double> logs(classes);
  for (int64_t position = 0, end = elementCount(positions); position < end; ++position) {
    if (!soft && wanted[position] == ignoredClass)
      continue;
    if (!soft && (wanted[position] < 0 || wanted[position] >= classes))
      throw Failure(TCC_ERROR_INVALID_VALUE,
                    "target " + std::to_string(position) + " is " + formatNumber(wanted[position]) +
                        ", but the classes run from 0 to " + std::to_string(classes - 1));
    auto at = [&](int64_t c) {
      return (position / inner * classes + c) * inner + position % inner;
    };
    auto share = [&](int64_t c) {
      return (1 - smoothing) * (soft ? wanted[at(c)] : wanted[position] == c) + smoothing / classes;
    };
    double totalShare = 0;
    for (int64_t c = 0; c < classes; ++c) {
      logs[c] = scores[at(c)];
      totalShare += share(c);
    }
    if (fromLogits)
      normalize(logs);
    for (int64_t c = 0; c < classes; ++c) {
      loss.sum -= share(c) != 0 ? share(c) * logs[c] : 0;
      gradient[at(c)] = ((fromLogits ? totalShare * std::exp(logs[c]) : 0) - share(c)) / loss.count;
    }
  }
  return loss;
}

/// One element's loss, and its derivative.
std::pair<double, double> elementLoss(LossKind kind, double x, double y) {
  switch (kind) {
  case LossKind::Bce:
    if (x < 0 || x > 1)
      throw Failure(TCC_ERROR_INVALID_VALUE,
                    "binary cross-entropy takes probabilities, but the output holds " +
                        formatNumber(float(x)) + "; use the loss for logits");
    if (y < 0 || y > 1)
      throw Failure(TCC_ERROR_INVALID_VALUE,
                    "binary cross-entropy takes targets from 0 to 1, not " +
                        formatNumber(float(y)));
    // PyTorch's bounds keep both finite.
    return {-y * std::max(std::log(x), -100.0) - (1 - y) * std::max(std::log1p(-x), -100.0),
            (x - y) / std::max(x * (1 - x), 1e-12)};
  case LossKind::BceWithLogits:
    return {std::max(x, 0.0) - x * y + std::log1p(std::exp(-std::abs(x))),
            1 / (1 + std::exp(-x)) - y};
  case LossKind::Mse:
    return {(x - y) * (x - y), 2 * (x - y)};
  default:
    return {std::abs(x - y), (x > y) - (x < y)};
  }
}

} // namespace

std::vector<double> doublesOf(const Tensor &tensor) {
  std::vector<double> values(tensor.size());
  tensor.read(0, tensor.size(), DType::F64, values.data());
  return values;
}

Loss computeLoss(LossKind kind, const Tensor &output, const Tensor &target, double smoothing) {
  if (!isFloat(output.dtype()))
    throw Error("a loss needs a floating-point output, not " +
                std::string(dtypeName(output.dtype())));
  if (kind == LossKind::CrossEntropy || kind == LossKind::Nll)
    return classLoss(kind == LossKind::CrossEntropy, output, target, smoothing);

  if (withoutOnes(target.shape()) != withoutOnes(output.shape()))
    rejectTarget(output, target, "one of the same shape");
  const auto values = doublesOf(output);
  const auto wanted = doublesOf(target);
  Loss loss = {0, output.size(), Tensor::uninitialized(DType::F32, output.shape())};
  auto *gradient = reinterpret_cast<float *>(loss.gradient.data());
  for (int64_t i = 0; i < loss.count; ++i) {
    const auto [value, derivative] = elementLoss(kind, values[i], wanted[i]);
    loss.sum += value;
    gradient[i] = derivative / loss.count;
  }
  return loss;
}

} // namespace tcc
