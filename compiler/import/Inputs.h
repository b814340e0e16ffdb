#pragma once

#include "compiler/import/Options.h"
#include "compiler/import/Problems.h"
#include "dialect/Types.h"

#include "llvm/ADT/StringMap.h"

#include <set>

namespace tcc {

/// What a model's file says of one input.
struct DeclaredInput {
  std::string name;
  /// If neither the file nor the user gives a type, it is f32.
  std::optional<DType> dtype;
  /// An open extent is a positive multiple of a symbol plus a constant, or a formula of the symbols
  /// of such extents.
  std::optional<Sizes> sizes;
  /// Why the model cannot take this input, if it cannot.
  std::string problem;
};

/// What a model's file says of the symbols in its inputs, beside their ranges.
struct DeclaredExtents {
  /// The conditions under which the graph is the model.
  std::vector<Condition> guards;
  /// For each other name that `--extent` may use, the symbol's.
  llvm::StringMap<std::string> aliases;
  /// Whether a symbol must have one value everywhere. Otherwise `--input-shape` may overrule that.
  bool isBinding = false;
  /// Whether they are those of a compiled model already, and must stay as they are.
  bool isSettled = false;
};

/// What differs between the imports of one model.
struct ExtentChoice {
  /// If only first extents are open, they are the batch, and this number stands for it. Without
  /// one, they stay symbols like any others.
  std::optional<int64_t> batch = 1;
  /// Whether a length that the file gives no example of is taken to be long, as a sound's is.
  bool guessesLong = false;
  /// Ranges that an earlier import has narrowed.
  std::vector<Symbol> ranges;
  /// Typical values of measured extents, by name, where the first guess did not fit.
  std::map<std::string, int64_t> typicals;
  /// The weights that are kept from call to call, by the names of `findChangedWeights`.
  std::set<std::string> state;
  /// Among several symbols, the one that `batch` stands for all the same.
  std::string batchSymbol;
};

struct ResolvedInputs {
  std::vector<Port> ports;
  OpenExtents extents;
  std::vector<std::string> warnings;
};

/// The symbol for an open extent that a file gives neither a range nor an example of.
/// `isOpen` tells of each dimension of the input.
Symbol guessSymbol(std::string name, llvm::ArrayRef<bool> isOpen, size_t dim,
                   const ExtentChoice &choice);

/// "image_dim2", for an extent that has no name of its own.
std::string nameOfDimension(llvm::StringRef input, size_t dim);

/// Settles each input's type and shape from the file and from `--input-shape`, which wins. If that
/// fails, it notes why.
std::optional<ResolvedInputs> resolveInputs(llvm::ArrayRef<DeclaredInput> declared,
                                            const DeclaredExtents &extents,
                                            const ImportOptions &options,
                                            const ExtentChoice &choice, Problems &problems);

} // namespace tcc
