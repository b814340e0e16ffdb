#pragma once

#include "dialect/HostTensor.h"
#include "runtime/io/onnx/Proto.h"
#include "runtime/support/InputFile.h"

#include <map>

namespace tcc::onnx {

/// As `findType`, or an error that names the type.
DType decodeType(int64_t code);

/// Reads the elements of a model's tensors, from the model's file or from those beside it.
class TensorLoader {
public:
  /// `content` is the whole of `file`, which the tensors point into.
  TensorLoader(const InputFile &file, std::string_view content) : file(file), content(content) {}

  HostTensor load(const TensorProto &tensor);
  HostTensor load(const SparseTensorProto &sparse);

private:
  HostTensor loadElements(const TensorProto &tensor);
  Bytes loadExternal(const ExternalData &external, uint64_t size, uint64_t alignment);
  const InputFile &openExternal(Name location);

  const InputFile &file;
  std::string_view content;
  std::map<Name, InputFile> externalFiles;
  std::map<std::string, Name> firstWithProblem;
};

} // namespace tcc::onnx
