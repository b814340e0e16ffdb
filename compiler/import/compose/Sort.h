#pragma once

#include "dialect/Builder.h"

namespace tcc::compose {

struct Sorted {
  mlir::Value values;
  mlir::Value indices;
};

/// The `k` largest or smallest values along `dim`, in order; with every value, a sort. NaN is the
/// largest value, and equal values keep their order. A row of n costs n * k steps for a small k,
/// and otherwise n * n.
Sorted topK(TensorBuilder &b, mlir::Value x, int64_t dim, int64_t k, bool largest);

} // namespace tcc::compose
