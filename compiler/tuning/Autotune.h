#pragma once

#include "compiler/tuning/Options.h"
#include "compiler/tuning/Trial.h"

namespace tcc {

/// Compiles the model, with a profile, into a library at the given path.
using TrialCompiler = std::function<void(Trial &, const std::string &library)>;

/// Compiles and times the model with the next best choices for all its kernels at once, and keeps
/// those of them that turn out faster.
Choices autotune(const TrialCompiler &compile, const TuningOptions &options);

} // namespace tcc
