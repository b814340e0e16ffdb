#pragma once

#include "compiler/lowering/WinogradStrips.h"

namespace tcc {

/// Builds the kernels of a `tcc.correlate`, as the transpose of F(4x4, 3x3) in its weights.
///
/// Both the input and the gradient are transformed to points. Each point is then one matrix product
/// over the tiles of a part, and the 36 products give the 9 taps. The schedule's band counts the
/// channels of a task.
class WinogradGradientLowering : WinogradStrips {
public:
  WinogradGradientLowering(LinalgBuilder &b, BoundRegion &region);

  /// Of the one buffer that holds the points of both.
  OpenLayout sharedLayout() const;
  void buildInputTransform(const View &points);
  void buildGradientTransform(const View &points);
  void buildProducts(const View &points);

private:
  /// Channels whose points lie together, so that a task reads them in order.
  struct Blocks {
    int64_t count, depth;
    Extent start;
  };

  Extent spanOf(const Blocks &blocks) const;
  View blockOf(const View &points, const Blocks &blocks, Scalar block);
  void transformAll(const View &points, const Blocks &blocks,
                    llvm::function_ref<void(Scalar strip, Scalar first, const View &)> transform);
  void storeTaps(const View &products, llvm::ArrayRef<Scalar> position);

  Blocks inputs, gradients;
};

} // namespace tcc
