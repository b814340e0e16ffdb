#pragma once

#include "compiler/backend/Program.h"
#include "compiler/codegen/Target.h"

#include <memory>

namespace llvm {
class Module;
} // namespace llvm

namespace tcc {

struct EmitOptions {
  /// The symbol prefix, from `symbolPrefix`.
  std::string name;
  /// A path that ends in .so, .o, .a, .ll or .s. The last two show the kernels alone.
  std::string output;
  bool optimize = true;
  bool profile = false;
};

/// Whether `emitModel` knows the extension of `output`.
bool isNativeOutput(const std::string &output);

/// Checks the name that the user `requested`, or if that is empty derives one from `output`.
/// Throws `Error`.
std::string symbolPrefix(const std::string &requested, const std::string &output);

/// Generates code for `kernels` and writes the model, with its header, atomically. The module
/// needs no triple, data layout or function attributes, and may call nothing but memcpy, memmove
/// and memset. Throws `Error`.
void emitModel(std::unique_ptr<llvm::Module> kernels, Program &program, const Target &target,
               const EmitOptions &options);

} // namespace tcc
