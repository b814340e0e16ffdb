#pragma once

#include "compiler/lowering/Region.h"

namespace tcc {

/// Builds the tasks of a convolution computed as F(m x m, 3x3).
///
/// The output is cut into tiles of m x m, and each row of tiles into strips. The input of a strip
/// is transformed to (m + 2)^2 points per tile and channel; each point is then one matrix product
/// over channels, for a band of strips; and the products are transformed back, strip by strip.
/// Both transforms go one axis at a time, so that they fit in registers. If the width is open, the
/// schedule gives only the size of a band, and the strips are cut when the model runs.
class WinogradLowering {
public:
  WinogradLowering(LinalgBuilder &b, BoundRegion &region);

  /// For tasks that transform their own input.
  void buildWhole();

  /// For a shared schedule: two kernels, with a buffer of this layout between them.
  OpenLayout sharedLayout() const { return pointsLayout(strips * tiles, channels); }
  void buildInputTransform(const View &points);
  void buildProducts(const View &points);

  /// For weights that are no constants: a kernel that does what `packWinogradWeights` would.
  OpenLayout weightsLayout() const;
  void buildWeightTransform(const View &packed);

private:
  OpenLayout pointsLayout(Extent tileCount, int64_t depth) const;
  View scratchForPoints(Extent stripCount, int64_t depth);
  void forBand(Scalar band, Scalar first, llvm::function_ref<void(Extent stripCount)> body);
  View stripOf(const View &points, Scalar strip);
  void transformInput(Scalar strip, Scalar firstChannel, const View &points);
  void transformColumns(const View &input, Scalar tileRow, const View &half);
  void multiplyAndStore(Scalar firstStrip, Extent stripCount, Scalar block, const View &points);
  void transformOutput(Scalar strip, Scalar block, const View &products);
  void storeRows(const View &rows, llvm::function_ref<View(View)> locate, Extent height);

  LinalgBuilder &b;
  BoundRegion &region;
  WinogradAttr schedule;
  /// The side of an output tile and of an input tile.
  int64_t m, side;
  int64_t channels, filters, blocks;
  /// Strips are numbered by image, row of tiles, and position in the row.
  Sizes grid;
  Extent strips, bands;
  /// The tiles of a strip, and the most that a band may hold.
  Extent tiles;
  int64_t mostTiles;
};

} // namespace tcc
