#pragma once

#include "extents/Conditions.h"
#include "runtime/support/DType.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/TypeRange.h"
#include "mlir/IR/Value.h"

namespace tcc {

inline constexpr int64_t maxRank = 16;

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType());
}
inline int64_t rankOf(mlir::Value tensor) { return typeOf(tensor).getRank(); }

/// A tensor with run-time extents is open. Its type has their formulas as its encoding.
inline bool isOpen(mlir::Value tensor) { return bool(typeOf(tensor).getEncoding()); }
bool hasKnownSizes(mlir::Type type);
mlir::RankedTensorType tensorTypeOf(const Sizes &sizes, mlir::Type elementType);
/// The type of a tensor with the elements of `like`.
mlir::RankedTensorType typeLike(mlir::Value like, const Sizes &sizes);
Sizes sizesOf(mlir::Type type);
inline Sizes sizesOf(mlir::Value tensor) { return sizesOf(tensor.getType()); }
Extent extentOf(mlir::Value tensor, int64_t dim);
/// Whether the tensor has no element, or one, whatever the run-time extents are.
bool isEmpty(mlir::Value tensor);
bool isOneElement(mlir::Value tensor);
/// For choices of speed alone.
inline Shape typicalShapeOf(mlir::Value tensor) { return sizesOf(tensor).typical(); }
int64_t typicalCountOf(mlir::Value tensor);
int64_t typicalBytesOf(mlir::Value tensor);

/// These throw `OpenExtentError` for an open tensor.
Dims shapeOf(mlir::Value tensor);
int64_t countOf(mlir::Value tensor);

/// The symbols of some tensors, in order of first appearance.
std::vector<Symbol> symbolsOf(mlir::TypeRange types);

mlir::Type toElementType(mlir::MLIRContext *context, DType dtype);
std::optional<DType> toDType(mlir::Type elementType);
DType dtypeOf(mlir::Value tensor);
int64_t bytesOf(mlir::Value tensor);

/// The type that holds an element in memory: a byte for a bool, an integer for a 16-bit float.
mlir::Type storageType(mlir::Type elementType);
/// The type of an element in a scalar formula: as in memory, but a bool is an i1.
mlir::Type scalarType(mlir::Type elementType);

/// The product of the extents, or `maxElements + 1` if it would be larger.
int64_t product(Dims extents);
/// "1x3x224x224", or "scalar".
std::string formatShape(Dims shape);
/// NumPy's broadcast of two shapes, if they have one. An open extent is assumed to be as it
/// typically is: equal to the other, or one.
std::optional<Sizes> broadcastSizes(const Sizes &a, const Sizes &b);
bool broadcastsTo(const Sizes &narrow, const Sizes &wide);
Shape rowMajorStrides(Dims shape);
Shape permute(Dims values, Dims permutation);
Shape invertPermutation(Dims permutation);
Shape identityPermutation(int64_t rank);

inline int64_t ceilDiv(int64_t a, int64_t b) { return a > 0 ? (a - 1) / b + 1 : a / b; }
inline int64_t roundUp(int64_t a, int64_t multiple) { return ceilDiv(a, multiple) * multiple; }

} // namespace tcc
