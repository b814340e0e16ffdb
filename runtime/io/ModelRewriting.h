#pragma once

#include "runtime/io/TensorFile.h"

namespace tcc {

/// Writes the .pt2, TorchScript or ONNX file `original` to `path`, with `weights` in place of its
/// tensors of the same names. They keep the file's types. Throws FileError.
void rewriteModel(const InputFile &original, const std::vector<TensorEntry> &weights,
                  const std::string &path);

/// Its parts for each kind of file.
void rewriteTorchModel(const InputFile &original, const std::vector<TensorEntry> &weights,
                       const std::string &path);
void rewriteOnnxModel(const InputFile &original, const std::vector<TensorEntry> &weights,
                      const std::string &path);

/// Throws unless a file's tensor, whose shape is null if there is none, can become `weight`.
void checkReplaceable(const TensorEntry &weight, const Extents *shapeInFile);

} // namespace tcc
