#pragma once

#include "dialect/Builder.h"

namespace tcc {

/// A mask of attention, as the operands of `tcc.streamed_attention`. Either may be null.
struct KeyBounds {
  mlir::Value mask, bounds;

  /// Nothing remains of a mask that only compares the keys' positions. Unless `isExact`, a key is
  /// out of bounds if the mask puts it so far below another that its weight is zero.
  static KeyBounds of(TensorBuilder &b, mlir::Value mask, Extent keys, bool isExact);

  /// The two as one mask again.
  mlir::Value join(TensorBuilder &b, Extent keys) const;
};

} // namespace tcc
