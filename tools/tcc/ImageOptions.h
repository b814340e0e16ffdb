#pragma once

#include "runtime/image/Preprocess.h"
#include "tools/tcc/Command.h"

namespace tcc {

OptionGroup imageOptions();

/// The defaults for an input of this size, with what the options change.
Preprocessing readPreprocessing(const Arguments &arguments, Size input, int64_t channels);

} // namespace tcc
