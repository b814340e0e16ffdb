#include "compiler/import/onnx/TensorLoader.h"

#include "compiler/import/GraphBuilder.h"
#include "runtime/io/onnx/ExternalFiles.h"
#include "runtime/support/Limits.h"
#include "runtime/support/Text.h"

#include <cstring>

namespace tcc::onnx {
namespace {

constexpr int64_t uint8Code = 2, uint4Code = 21, int4Code = 22;

void requireCount(uint64_t found, uint64_t wanted, std::string_view unit) {
  if (found != wanted)
    throw Error("it holds " + countedNoun(found, unit) + ", but its shape needs " +
                std::to_string(wanted));
}

HostTensor fromLists(const TensorProto &proto, DType dtype) {
  if (dtype == DType::F32 || dtype == DType::F64) {
    std::vector<double> values = listedReals(proto);
    requireCount(values.size(), product(proto.dims), "element");
    HostTensor tensor = HostTensor::allocate(dtype, proto.dims);
    if (dtype == DType::F32)
      llvm::copy(values, tensor.elements<float>());
    else
      llvm::copy(values, tensor.elements<double>());
    return tensor;
  }
  // Every other type is the low bytes of an integer, even the 16-bit floats.
  std::vector<int64_t> values = listedIntegers(proto);
  requireCount(values.size(), product(proto.dims), "element");
  HostTensor tensor = HostTensor::allocate(dtype, proto.dims);
  int64_t size = elementSize(dtype);
  for (auto [i, value] : llvm::enumerate(values))
    std::memcpy(tensor.elements<char>() + i * size, &value, size);
  return tensor;
}

} // namespace

DType decodeType(int64_t code) {
  if (std::optional<DType> dtype = findType(code))
    return *dtype;
  throw DefiniteError(
      "the element type " + typeName(code) +
      " is not supported; use float, double, a 16-bit float, a signed integer, uint8 or "
      "bool");
}

bool hasFourBits(int64_t code) { return code == uint4Code || code == int4Code; }

HostTensor unpackRows(const HostTensor &bytes, int64_t bits, int64_t columns) {
  HostTensor dense = bytes.contiguous();
  int64_t rows = dense.shape()[0];
  HostTensor result = HostTensor::allocate(DType::U8, {rows, columns});
  auto *to = result.elements<uint8_t>();
  for (int64_t row = 0; row < rows; ++row) {
    const uint8_t *from = dense.elements<uint8_t>() + row * dense.shape()[1];
    for (int64_t bit = 0; bit < columns * bits; bit += bits)
      *to++ = (from[bit >> 3] >> (bit & 7)) & ((1 << bits) - 1);
  }
  return result;
}

HostTensor TensorLoader::loadFourBits(const TensorProto &tensor) {
  checkShape(tensor.dims);
  int64_t count = product(tensor.dims);
  TensorProto bytes = tensor;
  bytes.type = uint8Code;
  bytes.dims = {1, ceilDiv(count, 2)};
  HostTensor values = unpackRows(load(bytes), 4, count).view(Layout::rowMajor(tensor.dims));
  if (tensor.type == int4Code) {
    values.dtype = DType::I8;
    for (int8_t &value : llvm::MutableArrayRef(values.elements<int8_t>(), count))
      value = static_cast<int8_t>((value ^ 8) - 8);
  }
  return values;
}

HostTensor TensorLoader::load(const TensorProto &tensor) {
  try {
    HostTensor loaded = loadElements(tensor);
    if (loaded.dtype == DType::Bool)
      for (char &byte : llvm::MutableArrayRef(loaded.elements<char>(), loaded.count()))
        byte = byte != 0;
    return loaded;
  } catch (const Error &error) {
    // One missing file is one problem, not one for each of its tensors.
    Name name = tensor.external
                    ? firstWithProblem.try_emplace(error.what(), tensor.name).first->second
                    : tensor.name;
    throw DefiniteError((name.empty() ? "a constant" : "tensor " + quote(name)) + ": " +
                        error.what());
  }
}

HostTensor TensorLoader::loadElements(const TensorProto &tensor) {
  DType dtype = decodeType(tensor.type);
  checkShape(tensor.dims);
  uint64_t alignment = elementSize(dtype), size = product(tensor.dims) * alignment;
  if (!tensor.external && (!tensor.rawData || tensor.rawData->empty()))
    return fromLists(tensor, dtype);

  auto bytes = std::make_shared<Bytes>();
  if (tensor.external) {
    *bytes = loadExternal(*tensor.external, size, alignment);
  } else {
    requireCount(tensor.rawData->size(), size, "byte");
    *bytes = file.load(tensor.rawData->data() - content.data(), size, alignment);
  }
  return {dtype, Layout::rowMajor(tensor.dims), {bytes, bytes->data()}};
}

Bytes TensorLoader::loadExternal(const ExternalData &external, uint64_t size, uint64_t alignment) {
  const InputFile &source = openExternal(external.location);
  uint64_t offset = parseByteCount(external.offset, 0);
  if (uint64_t length = parseByteCount(external.length, size))
    requireCount(length, size, "byte");
  if (offset > source.size() || size > source.size() - offset)
    throw Error("its data lies beyond the end of " + quote(external.location) +
                ", which is truncated or belongs to another model");
  return source.load(offset, size, alignment);
}

const InputFile &TensorLoader::openExternal(Name location) {
  // A model may have a file for each tensor, and a process only so many open.
  constexpr size_t maxOpenFiles = 16;
  if (auto found = externalFiles.find(location); found != externalFiles.end())
    return found->second;
  if (externalFiles.size() == maxOpenFiles)
    externalFiles.clear();
  InputFile opened = InputFile::open(resolveExternal(file.name(), location));
  return externalFiles.emplace(location, opened).first->second;
}

HostTensor TensorLoader::load(const SparseTensorProto &sparse) {
  checkShape(sparse.dims);
  HostTensor values = load(sparse.values), indices = load(sparse.indices);
  std::string what = "the sparse tensor " + quote(sparse.values.name);
  // An index is a position in row-major order, or a row of coordinates.
  Shape extents =
      indices.shape().size() == 2 ? Shape(Dims(sparse.dims)) : Shape{product(sparse.dims)};
  require(indices.dtype == DType::I64 && indices.count() == values.count() * extents.size(),
          what + " does not have one index for each value");
  int64_t size = elementSize(values.dtype);
  limits::checkExpansion(content.size(), product(sparse.dims) * size, limits::Content::Tensor,
                         what);

  HostTensor dense = HostTensor::allocate(values.dtype, sparse.dims);
  const int64_t *coordinate = indices.elements<int64_t>();
  for (int64_t i = 0; i < values.count(); ++i) {
    int64_t position = 0;
    for (int64_t extent : extents) {
      require(*coordinate >= 0 && *coordinate < extent, what + " has an index out of range");
      position = position * extent + *coordinate++;
    }
    std::memcpy(dense.elements<char>() + position * size, values.elements<char>() + i * size, size);
  }
  return dense;
}

} // namespace tcc::onnx
