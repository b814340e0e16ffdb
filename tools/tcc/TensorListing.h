#pragma once

#include "runtime/support/InputFile.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// The options of `tcc inspect` for tensor files.
OptionGroup listingOptions();

/// Whether `file` is a tensor file, or an option asks to treat it as one.
bool wantsListing(const InputFile &file, const Arguments &arguments);

/// What `tcc inspect` prints for a tensor file.
void listTensors(const InputFile &file, const Arguments &arguments);

} // namespace tcc
