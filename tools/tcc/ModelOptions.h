#pragma once

#include "compiler/driver/Options.h"
#include "runtime/model/Model.h"
#include "runtime/support/InputFile.h"
#include "tools/tcc/Command.h"

/// What the commands that take a MODEL share.
namespace tcc {

inline constexpr int64_t maxThreads = 4096;

/// The options that say how a model file is read, and those that say what code it becomes.
OptionGroup importOptions();
OptionGroup codeOptions();
Option entryOption();
Option threadsOption();
/// `--seed` and `--max-iterations`.
OptionGroup runningOptions();

/// What a command needs of a model file, whatever its options say.
struct ModelUse {
  bool profile = false;
  bool evaluate = false;
  /// Whether the command reads `--extent H=512` itself.
  bool takesExtentValues = false;
};

/// Those options as given; a command may lack either group.
CompileOptions readCompileOptions(const Arguments &arguments, ModelUse use = {});

tcc_instance_options readInstanceOptions(const Arguments &arguments);

/// Whether `file` is compiled code. If so, options for the compiler are a usage error.
bool isCompiled(const InputFile &file, const Arguments &arguments, ModelUse use = {});

struct OpenedModel {
  Model model;
  /// The operations in one call, or with a run-time batch in one sample. Other run-time extents
  /// count at their typical values.
  int64_t flops = 0;
};

/// Opens the library that is the first operand, or compiles the model file that it is.
OpenedModel openModel(const Arguments &arguments, ModelUse use = {});

} // namespace tcc
