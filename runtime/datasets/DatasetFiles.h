#pragma once

#include "runtime/datasets/SampleFormat.h"
#include "runtime/training/Dataset.h"

namespace tcc {

/// Opens the files of labelled samples for one model, and numbers their classes alike.
class DatasetFiles {
public:
  using Warn = std::function<void(std::string_view)>;

  /// `classesPath` may be empty. Labels that are names then give the classes, in sorted order.
  DatasetFiles(SampleFormat format, const std::string &classesPath, Warn warn);

  /// `input` is a file of arrays or a folder of images. Without `labelsPath`, the labels are in
  /// that file or are the names of the folder's folders. The result must not outlive this.
  Dataset open(const std::string &input, const std::string &labelsPath);

  const SampleFormat format;
  std::vector<std::string> classNames;

private:
  Dataset openArrays(const std::string &input, const std::string &labelsPath);
  Dataset openClassFolders(const std::string &folder);
  Dataset ofImages(const std::string &input, std::vector<std::string> images, Labels labels) const;
  /// How many classes the model tells apart.
  int64_t classCount() const;

  Warn warn;
};

/// How many classes labelled samples have: as many as are named, or up to the largest label. The
/// two paths may be empty.
int64_t countClasses(const std::string &input, const std::string &labelsPath,
                     const std::string &classesPath, int64_t firstClass);

/// Reports a missing file among these, which may be empty, before the model is compiled.
void checkDataExists(std::initializer_list<std::string> paths);

} // namespace tcc
