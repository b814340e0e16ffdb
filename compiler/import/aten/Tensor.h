#pragma once

#include "compiler/import/GraphBuilder.h"

namespace tcc::aten {

/// A tensor as PyTorch has it: it can be changed in place, and it shares its elements with its
/// views. Copies of a `Tensor` are the same tensor. Reading it gives a value of the dialect.
class Tensor {
public:
  /// A new tensor of `value`'s type, such as an input or a weight. `order` lists the dimensions
  /// from outermost to innermost in PyTorch's memory; by default it is row-major.
  Tensor(GraphBuilder &g, mlir::Value value, Dims order = {});

  DType dtype() const;
  const Sizes &sizes() const { return layout().shape; }
  /// Throws `OpenExtentError` if an extent is open.
  Dims shape() const;
  int64_t rank() const { return sizes().size(); }
  /// The strides that PyTorch would give it, which decide whether a reshape is a view.
  const OpenLayout &layout() const;
  bool isSameAs(const Tensor &other) const { return state == other.state; }
  bool sharesElementsWith(const Tensor &other) const;

  /// The present elements, in the `computeType` of `dtype()`.
  mlir::Value read() const;
  /// The present elements in `dtype()` itself, for an output of the model.
  mlir::Value readOutput() const;
  /// Replaces the elements, and so changes every tensor that shares them. `value` is broadcast
  /// and converted.
  void write(mlir::Value value) const;
  bool wasWritten() const;
  /// Whether the branch or loop that is being built has made its elements.
  bool isOfCurrentGraph() const;
  /// For a copy that stands in for a view: a write throws `reason` instead of going astray.
  void forbidWrites(const char *reason) const;

  // Views. Dimensions are not negative.
  Tensor reshaped(const Sizes &shape) const;
  Tensor transposed(Dims permutation) const;
  Tensor sliced(int64_t dim, Extent start, Extent size, int64_t step = 1) const;
  Tensor expanded(const Sizes &shape) const;
  Tensor detached() const;
  /// A view of the whole storage, as `as_strided` gives.
  Tensor ofStorage(const OpenLayout &layout) const;
  /// Any view that `restride` describes by how it changes a layout, such as a diagonal.
  Tensor restrided(llvm::function_ref<OpenLayout(const OpenLayout &)> restride) const;
  /// Turns this very tensor into a view of itself, as `unsqueeze_` does.
  void become(const Tensor &view) const;

  /// Says how PyTorch laid out a new tensor that has no views yet.
  void setOrder(Dims order) const;

  /// Marks a Python number that is known only at run time, as `item()` gives.
  void markAsNumber() const;
  bool isNumber() const;

private:
  struct Storage;
  struct View;
  struct State;
  explicit Tensor(std::shared_ptr<State> state) : state(std::move(state)) {}
  Tensor derive(OpenLayout layout, std::function<mlir::Value(mlir::Value)> read,
                std::function<mlir::Value(mlir::Value, mlir::Value)> writeBack) const;
  Tensor picked(const OpenLayout &positions, OpenLayout layout) const;

  std::shared_ptr<State> state;
};

} // namespace tcc::aten
