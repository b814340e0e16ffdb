#pragma once

#include "compiler/lowering/Loops.h"
#include "dialect/Attributes.h"
#include "dialect/Layout.h"

#include "mlir/IR/AffineExpr.h"

namespace tcc {

/// Elements of a flat buffer, from `offset` (null for none) plus the layout's own offset.
struct View {
  mlir::Value buffer;
  OpenLayout layout;
  mlir::Value offset;

  const Sizes &shape() const { return layout.shape; }
  mlir::Type elementType() const;
  View with(OpenLayout other) const { return {buffer, std::move(other), offset}; }
  View sliced(int64_t dim, Extent start, Extent size, int64_t step = 1) const {
    return with(layout.sliced(dim, start, size, step));
  }
  /// Only for shapes that split or add dimensions, or merge dense ones.
  View reshaped(const Sizes &other) const { return with(layout.reshaped(other).value()); }
  View transposed(Dims permutation) const { return with(layout.transposed(permutation)); }
  View broadcastTo(const Sizes &wider) const { return with(layout.broadcastTo(wider)); }
};

/// An operand of a linalg op. With no `indices`, loop i walks dimension i.
struct Operand {
  mlir::Value memref;
  llvm::SmallVector<mlir::AffineExpr> indices;
};

/// A linalg reduction. Its first loops walk the result, and the others are `steps` long.
struct ReductionSpec {
  Reduction kind;
  DType dtype;
  Sizes steps;
  llvm::SmallVector<Operand> inputs;
  /// Gives the next partial result.
  std::function<Scalar(Scalar partial, llvm::ArrayRef<Scalar> inputs)> step;
  RegisterTileAttr tile;
  int64_t vectorLoop = 0;
  bool widens = false;
};

/// The largest that `shape` gets for any values of the local symbols.
Sizes roomFor(const Sizes &shape);

Scalar combine(Reduction kind, Scalar a, Scalar b);
/// `a * b + c`, rounded once where the processor can.
Scalar multiplyAdd(Scalar a, Scalar b, Scalar c);
/// A stored 16-bit float as f32, for an innermost loop. Any other element stays as it is.
Scalar widenHalf(Scalar stored, DType dtype);
inline Scalar addProduct(Scalar sum, llvm::ArrayRef<Scalar> factors) {
  return multiplyAdd(factors[0], factors[1], sum);
}

/// Builds the body of a kernel: linalg ops on views, and the loops around them.
class LinalgBuilder : public LoopBuilder {
public:
  using LoopBuilder::LoopBuilder;
  using Scalars = llvm::SmallVector<Scalar>;
  using Formula = llvm::function_ref<Scalars(llvm::ArrayRef<Scalar>)>;

  mlir::AffineExpr loop(int64_t position) { return builder.getAffineDimExpr(position); }

  /// Moves a view `steps * position` places along `dim`.
  View shifted(View view, int64_t dim, Scalar position, Extent steps = 1);
  /// What remains of a view at a position of its first dimensions.
  View at(View view, llvm::ArrayRef<Scalar> position);
  View scratch(const OpenLayout &layout, mlir::Type elementType);
  /// The same for a shape that varies with local symbols, in the room of its largest.
  View scratch(const Sizes &shape, Dims order, mlir::Type elementType);
  mlir::Value memref(const View &view);
  /// `view` with its last dimension joined to `dim`, which then has the given extent.
  mlir::Value panels(const View &view, int64_t dim, Extent extent);
  /// A view with `low` unstored elements before it, in a memref of the given typical shape.
  mlir::Value padded(mlir::Value source, const Sizes &low, Dims shape);

  /// The view's first element, outside a formula.
  Scalar load(const View &view);
  void store(Scalar value, const View &view);
  /// Loads an integer as an index that is clamped to [0, `most`].
  Scalar loadIndex(const View &view, Extent most);

  void fill(const View &view, DType dtype, double value);
  /// Fills a vector of integers with `start`, `start + 1` and so on.
  void count(const View &vector, Extent start);
  /// Applies `formula` at every position of the outputs, which have one shape.
  void map(llvm::ArrayRef<View> inputs, llvm::ArrayRef<View> outputs, Formula formula);
  void reduce(const ReductionSpec &reduction, const View &result);
  /// The same with an epilogue, which gets the elements of `inputs` and then the reduction's.
  void reduce(const ReductionSpec &reduction, llvm::ArrayRef<View> inputs, const View &result,
              Formula epilogue);

  /// In a formula: reads `source` with, per dimension, a loop's position or the next index.
  Scalar gather(mlir::Value source, Dims dims, llvm::ArrayRef<Scalar> indices);

private:
  mlir::Value constantOf(mlir::Type type, DType dtype, double value);
  void fillAndReduce(const ReductionSpec &reduction, const View &result, mlir::Value sums);
};

} // namespace tcc
