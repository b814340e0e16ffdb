#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

/// `indices` as i64, checked to lie within `extent`: now if they are constant, else at run time.
/// With `fromEnd`, negative ones count from the end.
mlir::Value checkedIndices(GraphBuilder &g, mlir::Value indices, int64_t extent, bool fromEnd);

/// torch.gather and GatherElements. The indices are checked already.
mlir::Value gatherElements(GraphBuilder &g, mlir::Value x, int64_t dim, mlir::Value indices);

/// Python's x[start:end:step] along `dim`: the ends are clamped, and the step may be negative.
mlir::Value pythonSlice(GraphBuilder &g, mlir::Value x, int64_t dim, int64_t start, int64_t end,
                        int64_t step = 1);

enum class PadMode { Reflect, Replicate, Circular };
/// Pads with the tensor's own elements. Amounts are per dimension; a negative one crops.
mlir::Value padFromSelf(GraphBuilder &g, mlir::Value x, PadMode mode, Dims low, Dims high);

/// Repeats the whole of `x`, `repeats[d]` times along each dimension d.
mlir::Value tile(GraphBuilder &g, mlir::Value x, Dims repeats);

/// Repeats each position of `dim` `count` times in a row.
mlir::Value repeatEach(GraphBuilder &g, mlir::Value x, int64_t dim, int64_t count);

/// Keeps the upper or lower triangle of the last two dimensions, from `diagonal` on.
mlir::Value triangle(GraphBuilder &g, mlir::Value x, bool upper, int64_t diagonal);

} // namespace tcc::compose
