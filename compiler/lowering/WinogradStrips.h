#pragma once

#include "compiler/lowering/Region.h"
#include "dialect/Window.h"

namespace tcc {

/// What F(m x m, 3x3) needs both for a convolution and for the gradient of its weights.
///
/// The output is cut into tiles of m x m, and each row of tiles into strips. The input of a strip
/// is transformed to (m + 2)^2 points per tile and channel, one axis at a time, so that it fits in
/// registers. If the width is open, the strips are cut when the model runs.
class WinogradStrips {
protected:
  using Scalars = LinalgBuilder::Scalars;

  /// Maps whose tiles are what m x m of these windows cover, and the transform along one axis.
  struct Source {
    View maps;
    Window rows, columns;
    LinalgBuilder::Formula transform;
  };

  /// `output` is the shape of the convolution's result.
  WinogradStrips(LinalgBuilder &b, BoundRegion &region, const Sizes &output);

  static Scalars inputTransform(llvm::ArrayRef<Scalar> d);
  static Scalars outputTransform(llvm::ArrayRef<Scalar> p);
  /// The view at each position of `dim`.
  static llvm::SmallVector<View> unstack(const View &view, int64_t dim);
  /// Dense, except that planes of dimension 0 are a cache line further apart: the transforms touch
  /// every plane at once, and at a power of two apart they would share one set of the cache.
  static OpenLayout staggered(const Sizes &shape);
  /// Of `length` positions from `start`, the first inside [0, extent), and how many are.
  static Sizes visiblePart(Extent start, Extent length, Extent extent);
  /// Builds `body` for the `part` at `position`, which is one of `count`. Parts of fixed sizes get
  /// code for each size.
  void forPart(Scalar position, Extent count, llvm::function_ref<Sizes(Extent)> part,
               llvm::function_ref<void(const Sizes &)> body);

  /// [point, tile, channel]
  OpenLayout pointsLayout(Extent tileCount, int64_t depth) const {
    return staggered({side * side, tileCount, depth});
  }
  /// [point row, point column, tile, channel]
  View stripOf(const View &points, Scalar strip);
  void transformStrip(const Source &source, Scalar strip, Scalar firstChannel, const View &points);
  /// The same for the anchor's input.
  void transformInput(Scalar strip, Scalar firstChannel, const View &points);

  LinalgBuilder &b;
  BoundRegion &region;
  WinogradAttr schedule;
  /// The side of an output tile and of an input tile.
  int64_t m, side;
  int64_t channels;
  /// The most tiles that a band of strips may hold, and the tiles of a strip.
  int64_t mostTiles;
  Extent tiles;
  /// Strips are numbered by image, row of tiles, and position in the row.
  Sizes grid;
  Extent strips;

private:
  void transformColumns(const Source &source, const View &input, Scalar tileRow, const View &half);
};

} // namespace tcc
