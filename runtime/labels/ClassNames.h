#pragma once

#include "runtime/support/InputFile.h"

#include <optional>
#include <vector>

namespace tcc {

/// Reads one name per line, or JSON: a list, a map from numbers to names, or a Hugging Face
/// configuration with `id2label`. Throws `FileError` unless there are `count` names.
std::vector<std::string> readClassNames(const InputFile &file, std::optional<int64_t> count);

} // namespace tcc
