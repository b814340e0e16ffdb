#pragma once

#include "tools/tcc/Labels.h"
#include "tools/tcc/SampleFormat.h"

namespace tcc {

/// Labelled samples, read from their files when they are asked for.
class Dataset {
public:
  /// `input` is a file of arrays or a folder of images. Without `labelsPath`, the labels are in
  /// that file or are the names of the folder's folders. `classNames` is filled if it is empty and
  /// the labels are names.
  Dataset(const SampleFormat &format, const std::string &input, const std::string &labelsPath,
          std::vector<std::string> &classNames);

  int64_t size() const { return arrays ? arrays->count() : std::ssize(images); }
  const Labels &labels() const { return *wanted; }

  Batch readInputs(std::span<const int64_t> samples) const;

private:
  void readClassFolders(const std::string &folder, std::vector<std::string> &classNames);

  const SampleFormat &format;
  std::vector<std::string> images;
  std::optional<ArraySamples> arrays;
  std::optional<Labels> wanted;
};

/// Reports a missing file among these, which may be empty, before the model is compiled.
void checkDataExists(std::initializer_list<std::string> paths);

/// How many classes a model tells apart, if its result for a sample has this shape.
int64_t classCountOf(const Extents &resultShape);

} // namespace tcc
