#pragma once

#include "compiler/signature/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace tcc {

/// A function that will become a plan: how many samples it takes, or which extents it suits.
struct PlanGraph {
  std::string function;
  int64_t batch = 1;
  std::optional<Claim> condition;
};

struct EntryGraphs : EntrySignature {
  /// The first suits every call: it is for the model's own shapes, or for a run-time batch of one.
  /// A call takes the last that suits it.
  std::vector<PlanGraph> plans;
};

/// A model as one function for each plan that it will have.
struct ModelGraphs {
  mlir::OwningOpRef<mlir::ModuleOp> module;
  std::vector<EntryGraphs> entries;
  std::vector<std::string> warnings;
  /// With `--train`: the arrays of the function `trainingEntry`.
  std::optional<TrainingSignature> training;

  mlir::func::FuncOp functionOf(const EntryGraphs &entry) const {
    return module.get().lookupSymbol<mlir::func::FuncOp>(entry.plans.front().function);
  }
  mlir::func::FuncOp firstFunction() const { return functionOf(entries.front()); }
};

inline constexpr llvm::StringLiteral trainingEntry = "train";

} // namespace tcc
