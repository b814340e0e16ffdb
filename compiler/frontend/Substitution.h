#pragma once

#include "extents/Extent.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

#include <map>

namespace tcc {

/// What some symbols become. The others stay.
struct Substitution {
  std::map<Symbol, Extent> values;

  Extent operator()(Extent x) const;
  /// Changes every type and attribute. Returns whether the function is still valid, which it need
  /// not be if the typical extents no longer meet the model's conditions.
  [[nodiscard]] bool applyTo(mlir::func::FuncOp function) const;
};

} // namespace tcc
