#pragma once

#include "dialect/HostTensor.h"
#include "runtime/io/onnx/Proto.h"
#include "runtime/support/InputFile.h"

#include <map>

namespace tcc::onnx {

/// As `findType`, or an error that names the type.
DType decodeType(int64_t code);

/// Whether the type is int4 or uint4.
bool hasFourBits(int64_t code);

/// The first `columns` numbers of `bits` bits in each row of `bytes`, lowest bits first, as u8.
HostTensor unpackRows(const HostTensor &bytes, int64_t bits, int64_t columns);

/// Reads the elements of a model's tensors, from the model's file or from those beside it.
class TensorLoader {
public:
  /// `content` is the whole of `file`, which the tensors point into.
  TensorLoader(const InputFile &file, std::string_view content) : file(file), content(content) {}

  HostTensor load(const TensorProto &tensor);
  HostTensor load(const SparseTensorProto &sparse);
  /// An int4 tensor as i8, or a uint4 one as u8.
  HostTensor loadFourBits(const TensorProto &tensor);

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
