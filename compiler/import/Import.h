#pragma once

#include "compiler/driver/Driver.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace tcc {

struct ImportedModel {
  /// Holds `func.func @main`, verified and without dead ops.
  mlir::OwningOpRef<mlir::ModuleOp> module;
  /// For each input, whether its first extent is the run-time batch.
  std::vector<bool> batchedInputs;
  /// For the user. They are the same for every batch.
  std::vector<std::string> warnings;
};

/// Reads a model of any format, with `batch` samples wherever it has a run-time batch. Loads the
/// dialects that it needs into `context`. Throws a `FileError`.
ImportedModel importModel(mlir::MLIRContext &context, const std::string &path,
                          const CompileOptions &options, int64_t batch = 1);

/// As much as can be said of a model, even of one that cannot be imported. Throws a `FileError` if
/// the file is no model.
ModelSummary describeModel(mlir::MLIRContext &context, const std::string &path,
                           const CompileOptions &options);

} // namespace tcc
