#pragma once

#include "dialect/Dialect.h"

#include <cmath>

namespace tcc {

template <typename Number>
Number combine(Reduction kind, Number a, Number b) {
  // Integers wrap.
  using Ring = std::conditional_t<std::is_integral_v<Number>, uint64_t, Number>;
  if (kind == Reduction::Sum)
    return static_cast<Ring>(a) + b;
  if (kind == Reduction::Product)
    return static_cast<Ring>(a) * b;
  return std::isnan(b) || (kind == Reduction::Max ? a < b : b < a) ? b : a;
}

/// Calls `visit` with a zero of the C++ type that stands for `dtype`.
auto withComputeType(DType dtype, auto visit) {
  switch (dtype) {
  case DType::F32:
    return visit(float{});
  case DType::F64:
    return visit(double{});
  case DType::I32:
    return visit(int32_t{});
  case DType::I64:
    return visit(int64_t{});
  default:
    return visit(bool{});
  }
}

} // namespace tcc
