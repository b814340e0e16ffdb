#pragma once

#include "compiler/import/torchscript/Syntax.h"

#include <string_view>

namespace tcc::torchscript {

/// Parses one file of an archive's `code` folder, adding to the archive's count of `tokens`.
/// Throws `Error`, naming the line.
Block parse(std::string_view source, int64_t &tokens);

} // namespace tcc::torchscript
