#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace tcc {

/// A range of memory with shared ownership: allocated, mapped, or lent by a caller.
class Bytes {
public:
  Bytes() = default;
  Bytes(std::shared_ptr<char> start, size_t size) : start(std::move(start)), length(size) {}

  /// Uninitialized, and aligned to 64 bytes.
  static Bytes allocate(size_t size);
  static Bytes copyOf(std::string_view text);

  /// Takes over a mapping made by mmap.
  static Bytes adoptMapping(void *address, size_t size);

  char *data() const { return start.get(); }
  size_t size() const { return length; }
  std::string_view view() const { return {data(), length}; }

  /// A part that keeps the whole alive. It must lie within this range.
  Bytes slice(size_t offset, size_t size) const { return {{start, data() + offset}, size}; }

private:
  std::shared_ptr<char> start;
  size_t length = 0;
};

} // namespace tcc
