#pragma once

#include "compiler/backend/Weights.h"
#include "compiler/target/Target.h"

namespace llvm {
class GlobalVariable;
class Module;
} // namespace llvm

namespace tcc {

enum class LibraryKind { Shared, Object, Archive };

/// All that the back end needs to know about a system's libraries.
class ObjectFormat {
public:
  static const ObjectFormat &of(const Target &target);
  virtual ~ObjectFormat() = default;

  /// Puts the stand-in for the weights where `write` will find it.
  virtual void placeWeights(llvm::GlobalVariable &weights, const Target &target) const = 0;
  /// Adds text that tools can read without loading the library.
  virtual void addNote(llvm::Module &module, const std::string &content) const = 0;
  /// Links `objects` in process, and writes them with the weights. They may refer to nothing but
  /// `libcFunctions`. Throws `Error`.
  virtual void write(const std::vector<std::string> &objects,
                     const std::vector<std::string> &libcFunctions, const Weights &weights,
                     const Target &target, LibraryKind kind, OutputFile &file) const = 0;
};

} // namespace tcc
