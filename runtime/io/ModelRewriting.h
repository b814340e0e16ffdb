#pragma once

#include "runtime/io/TensorFile.h"

#include <map>

namespace tcc {

class ZipArchive;

struct ClassCounts {
  int64_t before, after;
};

struct ModelChanges {
  /// In place of the tensors of the same names. They keep the file's types.
  std::vector<TensorEntry> weights;
  /// In place of the file's own; see `Hints`.
  std::optional<std::string> hints;
  /// Set if the weights are those of a new head, whose other shapes give the model other outputs.
  std::optional<ClassCounts> classes;
};

/// Writes a changed copy of the .pt2, TorchScript or ONNX file `original` to `path`. Throws
/// FileError.
void rewriteModel(const InputFile &original, const ModelChanges &changes, const std::string &path);

/// Its parts for each kind of file.
void rewriteTorchModel(const InputFile &original, const ModelChanges &changes,
                       const std::string &path);
void rewriteOnnxModel(const InputFile &original, const ModelChanges &changes,
                      const std::string &path);
/// The new content of the records that a new head changes. `archive` is a `torchRoot()`.
std::map<std::string, Bytes> recordsForNewHead(const ZipArchive &archive,
                                               const std::vector<TensorEntry> &head,
                                               ClassCounts classes);

/// Throws unless a file's tensor, whose shape is null if there is none, can become `weight`.
void checkReplaceable(const TensorEntry &weight, const Extents *shapeInFile);

} // namespace tcc
