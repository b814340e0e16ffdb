#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::compose {

struct Sorted {
  mlir::Value values;
  mlir::Value indices;
};

/// The `k` largest or smallest values along `dim`, in order; with every value, a sort. NaN is the
/// largest value, and equal values keep their order.
Sorted topK(GraphBuilder &g, mlir::Value x, int64_t dim, Extent k, bool largest);

/// For each of `values`, how many of the sorted `bounds` are below it, or with `right` not above
/// it. `bounds` is a vector, or has a row for each row of the values.
mlir::Value searchSorted(GraphBuilder &g, mlir::Value bounds, mlir::Value values, bool right);

} // namespace tcc::compose
