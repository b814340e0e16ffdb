#pragma once

#include "dialect/Layout.h"

#include "mlir/IR/BuiltinAttributeInterfaces.h"

#include <memory>
#include <vector>

namespace tcc {

/// A tensor whose elements are known while compiling. Copies and views share the elements.
struct HostTensor {
  DType dtype;
  Layout layout;
  std::shared_ptr<const char> data;

  /// Row-major, and zero until written through `elements`.
  static HostTensor allocate(DType dtype, Dims shape);
  /// Borrows the elements, which `releaseUnusedConstants` frees once no op holds them.
  static HostTensor of(mlir::ElementsAttr elements);

  Dims shape() const { return layout.shape; }
  int64_t count() const { return product(layout.shape); }
  bool isSplat() const { return layout.innermostDim() < 0; }
  HostTensor view(Layout other) const { return {dtype, std::move(other), data}; }

  template <typename T>
  T *elements() const {
    return reinterpret_cast<T *>(const_cast<char *>(data.get()) +
                                 layout.offset * elementSize(dtype));
  }

  /// Copies the elements into a tensor of the same shape and type.
  void copyTo(const HostTensor &destination) const;
  /// This tensor if it is row-major, or else such a copy.
  HostTensor contiguous() const;
  /// The elements in row-major order.
  std::vector<double> toDoubles() const;
  std::vector<int64_t> toIntegers() const;

  /// A text that is the same for tensors whose elements are the same and lie alike.
  std::string digest() const;

  /// A literal if small or a splat, and otherwise a resource.
  mlir::ElementsAttr toAttribute(mlir::MLIRContext *context) const;
};

/// Calls `visit(offsets, count, steps)` for runs of evenly spaced elements, in row-major order,
/// with one offset and step for each of the layouts, which have one shape.
void forEachRun(llvm::ArrayRef<Layout> layouts,
                llvm::function_ref<void(Dims offsets, int64_t count, Dims steps)> visit);

/// The elements of a `tcc.constant`.
std::optional<HostTensor> getConstant(mlir::Value value);
/// The one value of a constant whose elements are all the same.
std::optional<double> getSplat(mlir::Value value);

/// Frees every resource that no op under `root` holds. MLIR would keep them to the end.
void releaseUnusedConstants(mlir::Operation *root);

} // namespace tcc
