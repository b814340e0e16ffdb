#pragma once

#include "runtime/io/FileFormat.h"
#include "runtime/io/TensorEntry.h"

#include <unordered_map>

namespace tcc {

/// The named tensors of a file in any format that we read. Opening reads no tensor data.
class TensorFile {
public:
  /// What a checkpoint holds beside tensors, such as the epoch, described as Python would.
  struct OtherValue {
    std::string name;
    std::string text;
  };

  /// Also gives the weights of a .pt2 or TorchScript model. Throws FileError.
  static TensorFile open(const std::string &path);
  static TensorFile open(const InputFile &file);

  TensorFile(std::string path, FileFormat format) : filePath(std::move(path)), kind(format) {}

  const std::string &path() const { return filePath; }
  FileFormat format() const { return kind; }

  /// In the file's order. Nested entries are named by their path, joined with dots.
  const std::vector<TensorEntry> &tensors() const { return entries; }
  const std::vector<OtherValue> &otherValues() const { return others; }

  const TensorEntry *find(const std::string &name) const;
  const TensorEntry &at(const std::string &name) const;

  /// The entries under `key`, named without it; or the one tensor called `key`.
  TensorFile select(const std::string &key) const;

  /// Throws if the name is taken, or the layout does not fit the storage.
  void add(TensorEntry entry);
  void addOtherValue(std::string name, std::string text);

private:
  std::string filePath;
  FileFormat kind;
  std::vector<TensorEntry> entries;
  std::vector<OtherValue> others;
  std::unordered_map<std::string, size_t> indexByName;
};

/// The name of the tensor in a file that holds one without a name.
inline constexpr const char *bareTensorName = "tensor";

} // namespace tcc
