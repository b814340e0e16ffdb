#include "runtime/support/Bytes.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cstdlib>
#include <sys/mman.h>

namespace tcc {

Bytes Bytes::allocate(size_t size) {
  void *memory = nullptr;
  if (posix_memalign(&memory, 64, std::max<size_t>(size, 1)) != 0)
    throw Failure(TCC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate " + formatBytes(size));
  return {{static_cast<char *>(memory), [](char *start) { std::free(start); }}, size};
}

Bytes Bytes::copyOf(std::string_view text) {
  Bytes bytes = allocate(text.size());
  std::copy(text.begin(), text.end(), bytes.data());
  return bytes;
}

Bytes Bytes::adoptMapping(void *address, size_t size) {
  return {{static_cast<char *>(address), [size](char *start) { munmap(start, size); }}, size};
}

} // namespace tcc
