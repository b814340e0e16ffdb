#pragma once

#include "compiler/backend/Program.h"
#include "compiler/target/Target.h"

#include <memory>

namespace llvm {
class Module;
} // namespace llvm

namespace tcc {

struct EmitOptions {
  /// The symbol prefix, from `symbolPrefix`.
  std::string name;
  /// A path that ends as the target's libraries do, or in .ll or .s to show the kernels alone.
  std::string output;
  bool optimize = true;
  bool profile = false;
  bool separateWeights = false;
  /// See `Hints`.
  std::string hints;
};

/// A model's code for one kind of processor. The module needs no triple, data layout or function
/// attributes, and may call nothing but memcpy, memmove and memset.
struct Variant {
  Target target;
  Program program;
  std::unique_ptr<llvm::Module> kernels;
};

/// More weights than this must be separate.
int64_t mostEmbeddedBytes(const Platform &platform);

/// Throws `UsageError` if `output` is a library of another system, and `Error` if tcc was built
/// without the platform's runtime core.
void checkPlatform(const Platform &platform, const std::string &output);

/// The name of the file, in the output's folder, that separate weights go into.
std::string weightsFileName(const EmitOptions &options);

/// Whether `emitModel` knows the extension of `output`, for some target.
bool isNativeOutput(const std::string &output);

/// Checks the name that the user `requested`, or if that is empty derives one from `output`.
/// Throws `Error`.
std::string symbolPrefix(const std::string &requested, const std::string &output);

/// Throws `Error` unless the names can go behind a model's, as those of its entry points.
void checkEntryNames(llvm::ArrayRef<std::string> names);

/// Generates code and writes the model, with its header and weights, atomically. When loaded it
/// uses the first variant that the processor can run. All read the first one's weights, and their
/// modules share a context. Throws `Error`.
void emitModel(std::vector<Variant> variants, const EmitOptions &options);

} // namespace tcc
