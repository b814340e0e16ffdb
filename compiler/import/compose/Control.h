#pragma once

#include "compiler/import/Subgraph.h"
#include "compiler/import/compose/Math.h"

namespace tcc::compose {

/// Runs the first case whose condition, a scalar, holds. There is one more case, for when none
/// does. Their results may differ in their extents. In training, all cases are computed.
Values branch(GraphBuilder &g, llvm::ArrayRef<mlir::Value> conditions,
              llvm::function_ref<Values(size_t)> buildCase);

/// A loop, or what one of its rounds gives.
struct LoopState {
  /// A scalar that says whether to go on. Null stands for true.
  mlir::Value condition;
  Values carried;
  /// Of a round: one row of each. Of the loop: the rows, stacked.
  Values collected;
};

/// Runs `body` up to `limit` times, if that is not null. The carried tensors keep their types. A
/// loop that `isCounted` ends whatever the data, and so is none that an instance limits.
LoopState repeat(GraphBuilder &g, mlir::Value limit, const LoopState &start,
                 llvm::function_ref<LoopState(Expr round, const Values &carried)> body,
                 bool isCounted = false);

/// One position of `dim`, which is dropped.
mlir::Value rowAt(GraphBuilder &g, mlir::Value x, int64_t dim, mlir::Value position);

} // namespace tcc::compose
