#pragma once

#include "compiler/import/Options.h"

#include <map>
#include <string_view>

/// Reads the values of `--input-shape` and `--extent`. Mistakes throw `UsageError`.
namespace tcc {

/// "[NAME=]Nx3xHx224[:i64]". A name may itself hold colons and equals signs.
InputShape parseInputShape(std::string_view text);

struct ExtentOptions {
  /// From "H=32:2048" and "H=32:512:2048". The upper bound may be left out, as in "H=32:".
  std::vector<ExtentRange> ranges;
  /// From "H=512".
  std::map<std::string, int64_t> values;
};

ExtentOptions parseExtentOptions(const std::vector<std::string> &texts);

} // namespace tcc
