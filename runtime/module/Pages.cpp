#include "runtime/module/Pages.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <sys/mman.h>

namespace tcc {

Bytes mapZeros(size_t size) {
  constexpr size_t hugePage = 2 << 20;
  const bool huge = size >= hugePage / 2;
  const size_t mapped = size + (huge ? 2 * hugePage : 1);
  void *address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (address == MAP_FAILED)
    throw Failure(TCC_ERROR_OUT_OF_MEMORY, "out of memory: cannot allocate " + formatBytes(size));
  if (huge)
    madvise(address, mapped, MADV_HUGEPAGE);
  const size_t skipped = huge ? -reinterpret_cast<uintptr_t>(address) % hugePage : 0;
  return Bytes::adoptMapping(address, mapped).slice(skipped, size);
}

Tensor mapZeros(DType type, int64_t count) {
  return {std::make_shared<Storage>(type, mapZeros(byteCount(type, count))),
          TensorLayout::rowMajor({count})};
}

void releasePages(const Bytes &mapped) {
  if (mapped.size())
    madvise(mapped.data(), mapped.size(), MADV_DONTNEED);
}

} // namespace tcc
