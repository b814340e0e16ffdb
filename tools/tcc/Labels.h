#pragma once

#include "tools/tcc/Arrays.h"

namespace tcc {

/// What a model should give for each sample.
struct Labels {
  /// Throws `FileError` unless `entry` has a row for each of `samples`.
  Labels(std::string source, const TensorEntry &entry, int64_t samples);

  /// Classes that were found by name, and so are numbered from 0.
  static Labels ofNamedClasses(std::string source, const std::vector<double> &classes);

  /// The file or folder, for messages.
  std::string source;
  /// Of one sample's, without extents of 1.
  Extents shape;
  ArrayRows rows;
  bool fromNames = false;
};

/// Reads the labels of `samples` samples from a tensor file or text. Text may pair them with the
/// names of `images`, and may name classes; `classNames` is then filled if it is empty.
Labels readLabels(const std::string &path, int64_t samples, const std::vector<std::string> &images,
                  std::vector<std::string> &classNames);

/// The number of each of `names` in `classNames`, which if empty becomes them, sorted.
std::vector<double> numberClasses(const std::vector<std::string> &names,
                                  std::vector<std::string> &classNames);

} // namespace tcc
