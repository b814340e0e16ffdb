#pragma once

// Chooses the bytes that stand for a layer's input and weights.

#include "compiler/precision/Layers.h"

namespace tcc {

/// What calibration saw in each channel of a tensor.
struct ChannelStatistics {
  std::vector<double> lowest, highest, mean, meanSquare;
  int64_t samples = 0;
};

/// Byte q of channel c stands for `(q - zeroPoint) * step * spreads[c]`. The spreads move into the
/// weights, so that they cost nothing at run time.
struct InputQuantization {
  double step = 1;
  int64_t zeroPoint = 0;
  std::vector<double> spreads;
  /// Of each channel. Empty if the layers share their weights with others, and then all spreads are
  /// one, so that the weights are the same for any quantization.
  std::vector<double> means;
  /// See `PrecisionOptions`.
  bool smallPairs = false;
};

/// For an input that all of `readers` share. Fails if it was always zero, or very nearly.
std::optional<InputQuantization> chooseQuantization(llvm::ArrayRef<WeightedLayer> readers,
                                                    const ChannelStatistics &statistics);

struct RoundedFilters {
  /// i8, in the order of `Filters`.
  HostTensor values;
  std::vector<double> scales;
  /// For each filter, what undoes the mean effect of the rounding. Empty without means.
  std::vector<double> shifts;
};

RoundedFilters roundFilters(const WeightedLayer &layer, const InputQuantization &quantization);

} // namespace tcc
