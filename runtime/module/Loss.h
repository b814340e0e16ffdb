#pragma once

#include "runtime/storage/Tensor.h"

namespace tcc {

/// The numbers are those of `tcc_loss_kind`, which says what each takes.
enum class LossKind { CrossEntropy, Nll, Bce, BceWithLogits, Mse, L1 };

/// The class of a target that does not count.
constexpr int64_t ignoredClass = -100;

struct Loss {
  /// NaN if nothing counted, as in PyTorch.
  double mean() const { return sum / count; }

  double sum = 0;
  int64_t count = 0;
  /// Of the mean, in f32.
  Tensor gradient;
};

/// Throws `Error` for shapes that do not fit, and values out of range. In a loss for classes,
/// `smoothing` is the share of each target that is spread evenly over all of them.
Loss computeLoss(LossKind kind, const Tensor &output, const Tensor &target, double smoothing = 0);

/// The elements in row-major order.
std::vector<double> doublesOf(const Tensor &tensor);

} // namespace tcc
