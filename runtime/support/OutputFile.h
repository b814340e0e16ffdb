#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tcc {

/// A file that appears whole or not at all. Until `commit`, whatever is at the path stays as it
/// is, and a process that fails or is killed leaves nothing behind. Failures throw FileError.
class OutputFile {
public:
  /// A file that is replaced keeps its permissions, and a symbolic link is followed.
  explicit OutputFile(std::string path, bool executable = false);
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;
  ~OutputFile();

  void write(std::string_view bytes);

  /// Replaces bytes that are already written.
  void overwrite(uint64_t offset, std::string_view bytes);

  /// Fails now if the disk has no room for `bytes` more.
  void checkRoomFor(uint64_t bytes) const;

  uint64_t size() const { return flushed + buffer.size(); }
  const std::string &name() const { return path; }

  void commit() { commitTogether({this}); }

  /// Replaces none of the files until all of them are safely on disk.
  static void commitTogether(const std::vector<OutputFile *> &files);

private:
  void writeAt(uint64_t offset, std::string_view bytes);
  void flush();
  void finish();
  [[noreturn]] void fail() const;

  std::string path;
  std::string target;
  std::string temporaryPath;
  std::string buffer;
  uint64_t flushed = 0;
  int descriptor = -1;
};

/// Writes one whole file atomically.
void writeFile(const std::string &path, std::string_view content);

} // namespace tcc
