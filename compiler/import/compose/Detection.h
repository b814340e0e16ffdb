#pragma once

#include "compiler/import/Subgraph.h"

namespace tcc::compose {

/// Non-maximum suppression of `corners`, which are [images, boxes, 4], for each class of `scores`,
/// which are [images, classes, boxes]. The others are scalars, and `leastScore` may be null. It
/// returns the image, the class and the box of each one that is kept, best first within a class.
Values suppressBoxes(GraphBuilder &g, mlir::Value corners, mlir::Value scores,
                     mlir::Value mostOverlap, mlir::Value leastScore, mlir::Value mostKept);

struct RegionSampling {
  int64_t height, width;
  double scale;
  /// The samples along each side of a cell. Zero takes about one for each pixel.
  int64_t ratio;
  bool isAligned;
  /// ONNX's maximum over the weighted neighbours of all samples, in place of the samples' mean.
  bool takesMaximum = false;
};

/// RoiAlign. `regions` is [count, 4], as x1, y1, x2, y2, and `images` says where each lies.
mlir::Value alignRegions(GraphBuilder &g, mlir::Value x, mlir::Value regions, mlir::Value images,
                         const RegionSampling &how);

} // namespace tcc::compose
