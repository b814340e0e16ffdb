#pragma once

#include "compiler/import/Summary.h"
#include "compiler/import/Weights.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

#include <set>

namespace tcc {

/// A parameter or buffer of a training step.
struct StateTensor {
  /// Several for tied weights.
  std::vector<std::string> names;
  WeightKind kind;
  HostTensor initial;
  /// Whether the step has a result for its next value.
  bool changes = false;
};

/// In a training step, the function takes the inputs, then a `tcc_training_settings` as three
/// integers, then the state. It returns the outputs, then the state that changes.
struct StepSignature {
  std::vector<StateTensor> state;
  bool hasTrainingMode = false;
};

struct ImportedModel {
  /// Holds the default entry point, verified and without dead ops.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// For each input, whether its first extent is the run-time batch.
  std::vector<bool> batchedInputs;
  OpenExtents extents;
  /// For the user. They are the same for every batch.
  std::vector<std::string> warnings;
  StepSignature step;
  /// As the file has them, if it names its outputs.
  std::vector<std::string> outputNames;

  mlir::func::FuncOp entry() const;
};

/// Reads a model of any format. If only its first extents are open, it gets `batch` samples there;
/// otherwise, or without a `batch`, its open extents stay symbols. Loads the dialects that it needs
/// into `context`. The weights in `state` are kept from call to call. Throws a `FileError`.
ImportedModel importModel(mlir::MLIRContext &context, const std::string &path,
                          const ImportOptions &options, std::optional<int64_t> batch = 1,
                          const std::set<std::string> &state = {});

/// The weights that a model changes as it runs. Tied ones go by the first of their names.
std::set<std::string> findChangedWeights(mlir::MLIRContext &context, const std::string &path,
                                         const ImportOptions &options);

/// The names of the programs in a file that holds several, and otherwise none.
std::vector<std::string> listPrograms(const std::string &path);

/// Reads the forward pass of a training step. With `isBatched`, its inputs' first extent counts
/// samples, of which the last may be filler. `importModel` with `options.train` gives the same
/// model in evaluation mode. If that is open, the step has its `symbols`, but for `batchSymbol`.
ImportedModel importStep(mlir::MLIRContext &context, const std::string &path,
                         const ImportOptions &options, int64_t batch, bool isBatched,
                         const std::vector<Symbol> &symbols, const std::string &batchSymbol);

/// As much as can be said of a model, even of one that cannot be imported. Throws a `FileError` if
/// the file is no model.
ModelSummary describeModel(mlir::MLIRContext &context, const std::string &path,
                           const ImportOptions &options);

} // namespace tcc
