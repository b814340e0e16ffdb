#pragma once

#include "runtime/support/Bytes.h"

#include <string>

namespace tcc {

/// A file, a part of one, or bytes in memory, read at any offset and from any thread. Copies are
/// cheap. Reading past the end throws a FileError that calls the file truncated.
class InputFile {
public:
  static InputFile open(const std::string &path);
  InputFile(std::string name, Bytes content);

  /// The path, or whatever stands for it in messages.
  const std::string &name() const;
  uint64_t size() const { return length; }

  void read(uint64_t offset, uint64_t size, void *out) const;

  /// Up to `size` bytes from the start.
  std::string head(uint64_t size) const;

  /// A private, writable view of a range: mapped if it is large and lies at a multiple of
  /// `alignment`, otherwise copied.
  Bytes load(uint64_t offset, uint64_t size, uint64_t alignment = 1) const;
  Bytes loadAll() const { return load(0, length); }

  InputFile slice(uint64_t offset, uint64_t size) const;

private:
  struct Source;
  InputFile() = default;
  void checkRange(uint64_t offset, uint64_t size) const;

  std::shared_ptr<const Source> source;
  uint64_t start = 0;
  uint64_t length = 0;
};

/// The content of a file, mapped.
inline Bytes mapFile(const std::string &path) { return InputFile::open(path).loadAll(); }

/// The path of `relative`, which `file` mentions, in the folder of `file`. Throws if it is
/// absolute or climbs out of that folder.
std::string pathBeside(const std::string &file, std::string_view relative);

} // namespace tcc
