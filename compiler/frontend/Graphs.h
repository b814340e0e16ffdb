#pragma once

#include "compiler/signature/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace tcc {

/// A function that will become a plan, and how many samples it takes.
struct EntryPoint {
  std::string function;
  int64_t batch = 1;
};

/// A model as one function for each plan that it will have.
struct ModelGraphs {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// The first is for the model's own shapes, or for a run-time batch of one.
  std::vector<EntryPoint> entries;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  OpenExtents extents;
  std::vector<std::string> warnings;
  /// With `--train`: the arrays of the function `trainingEntry`.
  std::optional<TrainingSignature> training;

  mlir::func::FuncOp firstFunction() const {
    return module.get().lookupSymbol<mlir::func::FuncOp>(entries.front().function);
  }
};

inline constexpr llvm::StringLiteral trainingEntry = "train";

} // namespace tcc
