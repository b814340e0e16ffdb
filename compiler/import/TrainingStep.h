#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc {

/// What the import of a training step has beyond that of a model: its parameters and buffers are
/// arguments, and so is its mode.
class TrainingStep {
public:
  using Value = mlir::Value;

  TrainingStep(GraphBuilder &g, bool isBatched);

  void declare(llvm::ArrayRef<DeclaredWeight> weights);
  /// Null for a weight that is no parameter. Buffers are constants until `finish`, so that shapes
  /// and indices can be computed from them.
  Value parameter(const DeclaredWeight &weight);
  /// Returns whether the step keeps the change.
  bool noteChanged(llvm::StringRef name, Value changed);

  /// A bool scalar.
  Value isTraining();
  /// An i32 scalar that differs from step to step, and from call to call.
  Value nextRandomKey();
  /// How many of `extent` positions along a tensor's first dimension are real, as an i64 scalar.
  Value realSamples(Extent extent);

  /// Appends the changed buffers to `results`.
  StepSignature finish(llvm::SmallVectorImpl<Value> &results);

  /// False under `no_grad`.
  bool recordsGradients = true;

private:
  Value setting(size_t byteOffset);

  GraphBuilder &g;
  mlir::Block &block;
  bool isBatched;
  Value settings;
  StepSignature signature;
  llvm::SmallVector<Value> arguments, nextValues;
  llvm::StringMap<size_t> indexOfName;
  int64_t randomKeys = 0;
};

} // namespace tcc
