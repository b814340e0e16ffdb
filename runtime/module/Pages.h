#pragma once

#include "runtime/storage/Tensor.h"

namespace tcc {

/// Zeros that take memory only once they are used, in huge pages if there are many.
Bytes mapZeros(size_t size);
Tensor mapZeros(DType type, int64_t count);

/// Gives the memory of a `mapZeros` back to the system, which leaves zeros.
void releasePages(const Bytes &mapped);

} // namespace tcc
