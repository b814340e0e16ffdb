#pragma once

#include "runtime/io/TensorFile.h"

#include <optional>

namespace tcc {

/// The array of a file in MNIST's IDX format, which may be gzipped; nothing if it is no such file.
std::optional<TensorFile> openIdx(const InputFile &file);

} // namespace tcc
