#pragma once

#include "dialect/Scalar.h"
#include "dialect/Types.h"

#include "mlir/IR/Builders.h"

namespace tcc {

/// Consecutive indices that can share one piece of code.
struct Run {
  int64_t first;
  int64_t count;
};

/// Splits [0, count) into runs within which `signature` is the same.
llvm::SmallVector<Run> findRuns(int64_t count, llvm::function_ref<Sizes(int64_t)> signature);

/// `total` cut into `parts` whose sizes differ by at most one, the larger first.
struct EvenSplit {
  int64_t total;
  int64_t parts;

  int64_t size(int64_t part) const { return total / parts + (part < total % parts); }
  int64_t start(int64_t part) const {
    return part * (total / parts) + std::min(part, total % parts);
  }
  llvm::SmallVector<Run> runs() const;
};

/// Builds structured control flow, and arithmetic on indices that are never negative.
class LoopBuilder {
public:
  using Values = llvm::SmallVector<mlir::Value>;

  LoopBuilder(mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}

  Scalar index(Extent value);
  /// An index as an extent, which views can use until the end of the enclosing block.
  Extent bind(Scalar value, int64_t typical = 0, int64_t most = maxElements);
  /// An index as an i64.
  Scalar toInteger(Scalar index);
  Scalar toIndex(Scalar integer);
  Scalar scalar(mlir::Value value) { return {builder, value}; }
  /// `base + scale * term`, where null values count as zero and may be the result.
  mlir::Value addScaled(mlir::Value base, mlir::Value term, Extent scale);
  /// The digits of `flat` in the mixed radix `extents`, most significant first.
  llvm::SmallVector<Scalar> delinearize(Scalar flat, const Sizes &extents);
  /// Where a part starts if `total` is cut as by an `EvenSplit`.
  Scalar startOfPart(Extent total, Extent parts, Scalar part);

  /// Memory of the running task, until the end of the enclosing block.
  mlir::Value scratchBuffer(Extent count, mlir::Type elementType);

  void forEach(Scalar begin, Scalar end, llvm::function_ref<void(Scalar)> body);
  void forEach(Extent count, llvm::function_ref<void(Scalar)> body);
  /// A loop that carries values from each iteration to the next.
  Values fold(Scalar begin, Scalar end, int64_t step, mlir::ValueRange initial,
              llvm::function_ref<Values(Scalar, mlir::ValueRange)> body);
  /// The tasks of a kernel, which may run in any order and at once.
  void forAll(Extent count, llvm::function_ref<void(Scalar)> body);
  /// Tasks that share out the positions of `space`, at each of which `elements` are computed.
  void forAllPositions(const Sizes &space, int64_t elements,
                       llvm::function_ref<void(llvm::ArrayRef<Scalar>)> body);
  void branch(Scalar condition, llvm::function_ref<void()> ifTrue,
              llvm::function_ref<void()> ifFalse = nullptr);
  /// Builds `body` for each run, and branches to the one that holds `position`.
  void dispatch(Scalar position, llvm::ArrayRef<Run> runs, llvm::function_ref<void(Run)> body);

  mlir::OpBuilder &builder;
  mlir::Location location;

private:
  int64_t localSymbols = 0;
};

} // namespace tcc
