#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

/// Each part of a split is an op, so a huge dimension must not be cut into single elements.
inline constexpr int64_t maxParts = 100'000;

/// `indices` as i64, checked to lie within `extent`: now if they are constant, else at run time.
/// With `fromEnd`, negative ones count from the end.
mlir::Value checkedIndices(GraphBuilder &g, mlir::Value indices, Extent extent, bool fromEnd,
                           const std::string &problem = "");

/// `x` with an extent of one wherever a broadcast has only repeated it.
mlir::Value withoutRepeats(GraphBuilder &g, mlir::Value x);

/// torch.gather and GatherElements. The indices are checked already.
mlir::Value gatherElements(GraphBuilder &g, mlir::Value x, int64_t dim, mlir::Value indices);

/// `shape` with the extent at `dim` that gives it `count` elements, if there is one.
std::optional<Sizes> inferExtent(const Sizes &shape, size_t dim, Extent count);

/// `extent` in parts of `size`, of which the last may be smaller. A graph has a fixed number of
/// parts, so that must stay what it typically is.
Sizes evenParts(Extent extent, Extent size);

/// Where an end of a Python slice lies, from `lowest` up to `extent + lowest`.
Extent placeInSlice(Extent index, Extent extent, int64_t lowest = 0);

/// Python's x[start:end:step] along `dim`: the ends are clamped, and the step may be negative.
mlir::Value pythonSlice(GraphBuilder &g, mlir::Value x, int64_t dim, Extent start, Extent end,
                        int64_t step = 1);

/// The same for scalars that may depend on the data.
mlir::Value sliceByData(GraphBuilder &g, mlir::Value x, int64_t dim, mlir::Value start,
                        mlir::Value end, mlir::Value step);

/// An end of a Python slice as a position, from `lowest` up to `extent + lowest`.
mlir::Value placeInSlice(GraphBuilder &g, mlir::Value index, Extent extent, mlir::Value lowest);

/// Integers that may be negative, and may depend on the data.
Sizes measureSigned(GraphBuilder &g, mlir::Value x);

enum class PadMode { Reflect, Replicate, Circular };
/// Pads with the tensor's own elements. Amounts are per dimension; a negative one crops.
mlir::Value padFromSelf(GraphBuilder &g, mlir::Value x, PadMode mode, const Sizes &low,
                        const Sizes &high);

/// Repeats the whole of `x`, `repeats[d]` times along each dimension d.
mlir::Value tile(GraphBuilder &g, mlir::Value x, const Sizes &repeats);

/// Repeats each position of `dim` `count` times in a row.
mlir::Value repeatEach(GraphBuilder &g, mlir::Value x, int64_t dim, Extent count);

/// Keeps the upper or lower triangle of the last two dimensions, from `diagonal` on.
mlir::Value triangle(GraphBuilder &g, mlir::Value x, bool upper, Extent diagonal);
mlir::Value triangle(GraphBuilder &g, mlir::Value x, bool upper, mlir::Value diagonal);

} // namespace tcc::compose
