#pragma once

#include "runtime/support/DType.h"

#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Value.h"

namespace tcc {

using Shape = llvm::SmallVector<int64_t, 6>;
using Dims = llvm::ArrayRef<int64_t>;

inline constexpr int64_t maxRank = 16;
/// Keeps every product of an extent, a stride and an element size far from overflowing.
inline constexpr int64_t maxElements = int64_t{1} << 40;

inline mlir::RankedTensorType typeOf(mlir::Value tensor) {
  return llvm::cast<mlir::RankedTensorType>(tensor.getType());
}
inline Dims shapeOf(mlir::Value tensor) { return typeOf(tensor).getShape(); }
inline int64_t rankOf(mlir::Value tensor) { return typeOf(tensor).getRank(); }
inline int64_t countOf(mlir::Value tensor) { return typeOf(tensor).getNumElements(); }

mlir::Type toElementType(mlir::MLIRContext *context, DType dtype);
std::optional<DType> toDType(mlir::Type elementType);
DType dtypeOf(mlir::Value tensor);
int64_t bytesOf(mlir::RankedTensorType type);

/// The type that holds an element in memory: a byte for a bool, an integer for a 16-bit float.
mlir::Type storageType(mlir::Type elementType);
/// The type of an element in a scalar formula: as in memory, but a bool is an i1.
mlir::Type scalarType(mlir::Type elementType);

/// The product of the extents, or `maxElements + 1` if it would be larger.
int64_t product(Dims extents);
/// "1x3x224x224", or "scalar".
std::string formatShape(Dims shape);
/// NumPy's broadcast of two shapes, if they have one.
std::optional<Shape> broadcastShapes(Dims a, Dims b);
Shape rowMajorStrides(Dims shape);
Shape permute(Dims values, Dims permutation);
Shape invertPermutation(Dims permutation);
Shape identityPermutation(int64_t rank);

inline int64_t ceilDiv(int64_t a, int64_t b) { return a > 0 ? (a - 1) / b + 1 : a / b; }
inline int64_t roundUp(int64_t a, int64_t multiple) { return ceilDiv(a, multiple) * multiple; }

} // namespace tcc
