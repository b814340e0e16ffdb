#pragma once

#include "compiler/import/Options.h"
#include "compiler/import/Problems.h"
#include "dialect/Types.h"

namespace tcc {

/// What a model's file says of one input.
struct DeclaredInput {
  static constexpr int64_t dynamic = -1;

  std::string name;
  /// If neither the file nor the user gives a type, it is f32.
  std::optional<DType> dtype;
  /// A dynamic first extent becomes the run-time batch; any other needs `--input-shape`.
  std::optional<Shape> shape;
  /// The file's name for each extent, if it has any. Extents of one name are equal.
  std::vector<std::string> symbols;
  /// Why the model cannot take this input, if it cannot.
  std::string problem;
};

/// For each input, the `--input-shape` that is meant for it, or null.
std::vector<const InputShape *> matchInputShapes(llvm::ArrayRef<DeclaredInput> declared,
                                                 llvm::ArrayRef<InputShape> given);

/// Settles each input's type and shape from the file and from `--input-shape`, which wins. If that
/// fails, it notes why.
std::optional<std::vector<Port>> resolveInputs(llvm::ArrayRef<DeclaredInput> declared,
                                               llvm::ArrayRef<InputShape> given,
                                               Problems &problems);

} // namespace tcc
