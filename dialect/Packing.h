#pragma once

#include "dialect/Dialect.h"

namespace tcc {

/// How a matrix of [filters, channels] lies in the weights of the packed ops, on any processor.
///
/// The filters are cut into panels, and the channels into steps. A filter has one word for each
/// step in each plane, and a plane is [panel, step, filter of the panel]. A core fetches several
/// planes at once about twice as fast as one. Integers are unsigned, and stand for
/// `(value - zero point) * scale`. Scales and zero points have one plane each.
struct Packing {
  static constexpr int64_t panelColumns = 32;

  int64_t planes;
  /// The weights in a word, the first in its lowest bits.
  int64_t fields;
  DType word;

  static Packing of(Encoding encoding);

  bool isInteger() const { return fields > 2; }
  int64_t bits() const { return 8 * static_cast<int64_t>(elementSize(word)) / fields; }
  /// The zero point, unless there is a plane of them.
  int64_t middle() const { return int64_t{1} << (bits() - 1); }

  int64_t channelsPerStep() const { return planes * fields; }
  int64_t countSteps(int64_t channels) const { return ceilDiv(channels, channelsPerStep()); }
  /// A step's channel is `plane * planeStride() + field * fieldStride()`.
  int64_t planeStride() const { return isInteger() ? 1 : fields; }
  int64_t fieldStride() const { return isInteger() ? planes : 1; }

  /// With a gap, lest the planes all meet in one set of the cache.
  int64_t planeLength(int64_t filters, int64_t channels) const {
    return (ceilDiv(filters, panelColumns) * countSteps(channels) + 3) * panelColumns;
  }
};

/// A block of `tcc.quantize_blocks`. Byte b of word w is channel `w + b * words`, as in int8
/// weights.
struct InputBlock {
  static constexpr int64_t channels = 32, words = 8;
  /// Where the scale and the sum lie, and the block's length.
  static constexpr int64_t scale = words, sum = words + 1, length = words + 2;
};

} // namespace tcc
