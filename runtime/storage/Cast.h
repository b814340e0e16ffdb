#pragma once

#include "runtime/support/DType.h"

namespace tcc {

/// Converts `count` elements as PyTorch does on x86-64; docs/storages.md has the rules. Both
/// arrays are aligned to their elements, and they may overlap only if the types are the same.
void castElements(DType from, const void *in, DType to, void *out, int64_t count);

/// Reverses the bytes of each element.
void swapByteOrder(DType type, void *elements, int64_t count);

} // namespace tcc
