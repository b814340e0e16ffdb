#include "dialect/Types.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;

namespace tcc {

Type toElementType(MLIRContext *context, DType dtype) {
  switch (dtype) {
  case DType::Bool:
    return IntegerType::get(context, 1);
  case DType::U8:
    return IntegerType::get(context, 8, IntegerType::Unsigned);
  case DType::F16:
    return Float16Type::get(context);
  case DType::BF16:
    return BFloat16Type::get(context);
  case DType::F32:
    return Float32Type::get(context);
  case DType::F64:
    return Float64Type::get(context);
  default:
    return IntegerType::get(context, 8 * elementSize(dtype));
  }
}

std::optional<DType> toDType(Type elementType) {
  for (DType dtype : {DType::F32, DType::I64, DType::Bool, DType::I32, DType::F64, DType::F16,
                      DType::BF16, DType::U8, DType::I8, DType::I16})
    if (toElementType(elementType.getContext(), dtype) == elementType)
      return dtype;
  return std::nullopt;
}

DType dtypeOf(Value tensor) { return *toDType(typeOf(tensor).getElementType()); }

int64_t bytesOf(RankedTensorType type) {
  return type.getNumElements() * ceilDiv(type.getElementTypeBitWidth(), 8);
}

Type storageType(Type elementType) {
  if (elementType.isF32() || elementType.isF64())
    return elementType;
  return IntegerType::get(elementType.getContext(),
                          roundUp(elementType.getIntOrFloatBitWidth(), 8));
}

Type scalarType(Type elementType) {
  return elementType.isInteger(1) ? elementType : storageType(elementType);
}

int64_t product(Dims extents) {
  int64_t result = 1;
  for (int64_t extent : extents)
    if (__builtin_mul_overflow(result, extent, &result) || result > maxElements)
      result = maxElements + 1;
  return result;
}

std::string formatShape(Dims shape) {
  std::string text;
  for (int64_t extent : shape)
    text += (text.empty() ? "" : "x") + std::to_string(extent);
  return text.empty() ? "scalar" : text;
}

std::optional<Shape> broadcastShapes(Dims a, Dims b) {
  if (a.size() < b.size())
    std::swap(a, b);
  Shape result(a);
  for (auto [wide, narrow] : llvm::zip(llvm::reverse(result), llvm::reverse(b))) {
    if (wide == 1)
      wide = narrow;
    else if (narrow != 1 && narrow != wide)
      return std::nullopt;
  }
  return result;
}

Shape rowMajorStrides(Dims shape) {
  Shape strides(shape.size(), 1);
  for (int64_t dim = static_cast<int64_t>(shape.size()) - 2; dim >= 0; --dim)
    strides[dim] = strides[dim + 1] * shape[dim + 1];
  return strides;
}

Shape permute(Dims values, Dims permutation) {
  Shape result;
  for (int64_t source : permutation)
    result.push_back(values[source]);
  return result;
}

Shape invertPermutation(Dims permutation) {
  Shape inverse(permutation.size());
  for (auto [position, source] : llvm::enumerate(permutation))
    inverse[source] = position;
  return inverse;
}

Shape identityPermutation(int64_t rank) { return llvm::to_vector<6>(llvm::seq<int64_t>(rank)); }

} // namespace tcc
