#pragma once

#include "compiler/import/GraphBuilder.h"

#include "llvm/ADT/SetVector.h"

namespace tcc {

using Values = llvm::SmallVector<mlir::Value>;

/// A branch, or the body of a loop. It is first built in the model's own graph, so that the
/// importers see the values around it as ever, and what it needs is then copied into a region.
class Subgraph {
public:
  /// `round` is null for a branch.
  Subgraph(GraphBuilder &g, llvm::function_ref<Values()> build, mlir::Value round = {});

  /// Stands for a tensor that a loop carries.
  static mlir::Value newParameter(GraphBuilder &g, mlir::Type type);

  /// Adds the values from outside that it reads, unless they are there already.
  void addInputs(llvm::SetVector<mlir::Value> &inputs) const;
  /// Whether the extent is measured inside, and so means nothing outside.
  bool owns(Extent x) const;
  /// A bound that holds outside, if the extent grows with those that are measured inside.
  Extent boundOf(Extent x) const;

  /// `finish` gets the copies of the results and the region's arguments, and returns what it
  /// yields.
  void copyInto(mlir::Region &region, llvm::ArrayRef<mlir::Value> inputs,
                llvm::function_ref<Values(Values, mlir::ValueRange)> finish) const;

  Values results;

private:
  /// Runs `body`, and then forgets what it has learnt.
  void nested(mlir::Value round, llvm::function_ref<void()> body) const;

  GraphBuilder *g;
  std::vector<mlir::Operation *> ops;
  llvm::SetVector<mlir::Value> outside;
  std::vector<Symbol> measured;
};

} // namespace tcc
