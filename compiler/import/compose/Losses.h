#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

/// The numbers are PyTorch's.
enum class LossReduction { None, Mean, Sum };

/// The mean or sum of `losses` as a scalar, or all of them.
mlir::Value reduceLoss(GraphBuilder &g, mlir::Value losses, LossReduction reduction);

struct ClassLoss {
  mlir::Value loss;
  /// The sum of the weights of the targets that count, which a mean divides by.
  mlir::Value totalWeight;
};

/// The negative log likelihood of `targets` [batch, ...] under `scores` [batch, classes, ...].
/// `weight` may be null. A target that is no class fails the run.
ClassLoss nllLoss(GraphBuilder &g, mlir::Value scores, mlir::Value targets, mlir::Value weight,
                  LossReduction reduction, std::optional<int64_t> ignoreIndex);

} // namespace tcc::compose
