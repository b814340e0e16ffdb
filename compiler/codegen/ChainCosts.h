#pragma once

#include "compiler/target/Target.h"
#include "dialect/RegionOps.h"

namespace tcc {

/// Estimates, in cycles of one core, the choices for computing a sequence of fused ops.
class ChainCosts {
public:
  explicit ChainCosts(const Machine &machine) : machine(machine) {}

  double alone(FusedOp stage) const;
  /// Fails if the stages cannot be computed in such blocks.
  std::optional<double> chained(llvm::ArrayRef<FusedOp> stages, Dims block) const;

private:
  double traffic(double bytes, int64_t workingSet) const;
  double compute(FusedOp stage, const Box &box) const;

  const Machine &machine;
};

} // namespace tcc
