#pragma once

#include "compiler/lowering/WinogradStrips.h"

namespace tcc {

/// Builds the tasks of a convolution computed as F(m x m, 3x3).
///
/// Each point of the transformed input is one matrix product over channels, for a band of strips,
/// and the products are transformed back, strip by strip. If the width is open, the schedule gives
/// only the size of a band.
class WinogradLowering : WinogradStrips {
public:
  WinogradLowering(LinalgBuilder &b, BoundRegion &region);

  /// For tasks that transform their own input.
  void buildWhole(const View & /*nothing shared*/);

  /// For a shared schedule: two kernels, with a buffer of this layout between them.
  OpenLayout sharedLayout() const { return pointsLayout(strips * tiles, channels); }
  void buildInputTransform(const View &points);
  void buildProducts(const View &points);

  /// For weights that are no constants: a kernel that does what `packWinogradWeights` would.
  OpenLayout weightsLayout() const;
  void buildWeightTransform(const View &packed);

private:
  View scratchForPoints(Extent stripCount, int64_t depth);
  void forBand(Scalar band, Scalar first, llvm::function_ref<void(Extent stripCount)> body);
  void multiplyAndStore(Scalar firstStrip, Extent stripCount, Scalar block, const View &points);
  void transformOutput(Scalar strip, Scalar block, const View &products);
  void storeRows(const View &rows, llvm::function_ref<View(View)> locate, Extent height);

  int64_t filters, blocks;
  Extent bands;
};

} // namespace tcc
