#pragma once

#include "runtime/training/Dataset.h"

namespace tcc {

/// Throws `FileError` unless `entry` has a row for each of `samples`.
Labels labelsInTensor(const std::string &source, const TensorEntry &entry, int64_t samples);

/// Classes that were found by name.
Labels labelsOfNamedClasses(std::string source, const std::vector<double> &classes);

/// Reads the labels of `samples` samples from a tensor file or text. Text may pair them with the
/// names of `images`, and may name classes; `classNames` is then filled if it is empty.
Labels readLabels(const std::string &path, int64_t samples, const std::vector<std::string> &images,
                  std::vector<std::string> &classNames);

/// The number of each of `names` in `classNames`, which if empty becomes them, sorted.
std::vector<double> numberClasses(const std::vector<std::string> &names,
                                  std::vector<std::string> &classNames);

} // namespace tcc
