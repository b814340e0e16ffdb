#pragma once

#include <string>
#include <string_view>

namespace tcc {

/// A private folder under $TMPDIR, removed with its files when this object goes.
class TemporaryFolder {
public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder &) = delete;
  TemporaryFolder &operator=(const TemporaryFolder &) = delete;
  ~TemporaryFolder();

  std::string pathOf(std::string_view name) const { return path + "/" + std::string(name); }

  /// Writes a file without waiting for the disk, and returns its path.
  std::string write(std::string_view name, std::string_view content) const;

private:
  std::string path;
};

} // namespace tcc
