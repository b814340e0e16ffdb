#pragma once

#include "compiler/evaluate/Evaluator.h"
#include "extents/Ratio.h"

namespace tcc {

/// The elements of a tensor in row-major order, as formulas of the run-time extents.
struct ExtentValues {
  std::vector<Ratio> elements;
  /// Whether a float such as 0.7 took part, so that the model's own arithmetic may round otherwise.
  bool isRounded = false;
  /// Whether it goes on from a quotient by an extent, as in H * (800 / H), which often rounds
  /// otherwise.
  bool isEstimate = false;
};

/// Follows the arithmetic that a model does on its shapes. Like an `Evaluator`, it remembers.
class ExtentEvaluator {
public:
  explicit ExtentEvaluator(Evaluator &constants) : constants(constants) {}

  /// Fails for a tensor that is not small, or depends on data, or on an op that has no formula.
  std::optional<ExtentValues> evaluate(mlir::Value value);
  /// Forgets all, but for the given formulas of single numbers.
  void restart(llvm::ArrayRef<std::pair<mlir::Value, Extent>> given);

private:
  std::optional<ExtentValues> compute(mlir::Value value);
  std::optional<ExtentValues> rearrange(mlir::Operation *op, llvm::ArrayRef<ExtentValues> operands);

  Evaluator &constants;
  llvm::DenseMap<mlir::Value, std::optional<ExtentValues>> known;
  int64_t depth = 0;
};

} // namespace tcc
