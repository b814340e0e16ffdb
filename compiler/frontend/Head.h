#pragma once

#include "compiler/import/Options.h"

namespace mlir {
class MLIRContext;
} // namespace mlir

namespace tcc {

/// The weights that turn a classifier's features into the scores of its first output.
struct Head {
  struct Weight {
    std::string name;
    std::vector<int64_t> shape;
    /// The dimension that counts the classes.
    size_t classDim;
  };

  std::vector<Weight> weights;
  int64_t classes = 0, features = 0;
};

/// Throws `FileError` if the model ends in no such layer.
Head findHead(mlir::MLIRContext &context, const std::string &path, const ImportOptions &options);

} // namespace tcc
