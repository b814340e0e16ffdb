#include "dialect/Types.h"

#include "dialect/Attributes.h"
#include "extents/Ranges.h"

#include "llvm/ADT/Sequence.h"

using namespace mlir;

namespace tcc {

bool hasKnownSizes(Type type) {
  auto tensor = dyn_cast<RankedTensorType>(type);
  if (!tensor || !tensor.getEncoding())
    return tensor && tensor.hasStaticShape();
  return isa<SizesAttr>(tensor.getEncoding()) &&
         tensorTypeOf(sizesOf(type), tensor.getElementType()) == tensor;
}

RankedTensorType tensorTypeOf(const Sizes &sizes, Type elementType) {
  Shape shape;
  for (Extent extent : sizes)
    shape.push_back(extent.isFixed() ? extent.fixed() : ShapedType::kDynamic);
  return RankedTensorType::get(shape, elementType,
                               sizes.isFixed() ? Attribute()
                                               : SizesAttr::get(elementType.getContext(), sizes));
}

RankedTensorType typeLike(Value like, const Sizes &sizes) {
  return tensorTypeOf(sizes, typeOf(like).getElementType());
}

Sizes sizesOf(Type type) {
  auto tensor = cast<RankedTensorType>(type);
  return tensor.getEncoding() ? toSizes(tensor.getEncoding()) : Sizes(tensor.getShape());
}

Extent extentOf(Value tensor, int64_t dim) { return sizesOf(tensor)[dim]; }
bool isEmpty(Value tensor) { return llvm::is_contained(typeOf(tensor).getShape(), 0); }
bool isOneElement(Value tensor) { return !isOpen(tensor) && countOf(tensor) == 1; }
int64_t typicalCountOf(Value tensor) { return product(typicalShapeOf(tensor)); }
int64_t typicalBytesOf(Value tensor) {
  return typicalCountOf(tensor) * elementSize(dtypeOf(tensor));
}

Dims shapeOf(Value tensor) {
  if (isOpen(tensor))
    sizesOf(tensor).fixed();
  return typeOf(tensor).getShape();
}

int64_t countOf(Value tensor) { return ShapedType::getNumElements(shapeOf(tensor)); }

std::vector<Symbol> symbolsOf(TypeRange types) {
  std::vector<Symbol> symbols;
  for (Type type : types)
    for (Extent extent : sizesOf(type))
      addSymbols(extent, symbols);
  return symbols;
}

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

int64_t bytesOf(Value tensor) { return countOf(tensor) * elementSize(dtypeOf(tensor)); }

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

std::string formatShape(Dims shape) { return Sizes(shape).format(); }

std::optional<Sizes> broadcastSizes(const Sizes &a, const Sizes &b) {
  if (a.size() < b.size())
    return broadcastSizes(b, a);
  Sizes result = a;
  for (auto [wide, other] : llvm::zip(llvm::reverse(result), llvm::reverse(b))) {
    if (other == 1)
      continue;
    if (wide == 1 || (other.isFixed() && assumeEqual(wide, other)))
      wide = other;
    else if (assumeEqual(wide, other) || assumeEqual(other, 1))
      continue;
    else if (assumeEqual(wide, 1))
      wide = other;
    else
      return std::nullopt;
  }
  return result;
}

bool broadcastsTo(const Sizes &narrow, const Sizes &wide) {
  return narrow.size() <= wide.size() &&
         llvm::equal(narrow, wide.takeBack(narrow.size()), [](Extent x, Extent y) {
           return x == 1 || assumeEqual(x, y) || assumeEqual(x, 1);
         });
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
