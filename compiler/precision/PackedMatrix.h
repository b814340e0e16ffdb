#pragma once

#include "dialect/HostTensor.h"
#include "dialect/Packing.h"

namespace tcc {

/// A constant of [filters, channels]: floats, or integers as in `tcc.dequantize_blocks`.
struct WeightMatrix {
  HostTensor values;

  struct Blocks {
    HostTensor scales, zeroPoints;
    int64_t length, bits;
    bool roundsInput;
  };
  std::optional<Blocks> blocks;

  int64_t filters() const { return values.shape()[0]; }
  int64_t channels() const { return values.shape()[1]; }
  std::string digest() const;
  /// A panel's filters from `first` on, row-major, with zeros up to `width` channels.
  HostTensor rows(int64_t first, int64_t width) const;
  HostTensor floatRows(int64_t first, int64_t width) const;
};

/// How to round floats to integers. Each list is empty, or has a number for each channel.
struct ChannelRounding {
  /// What the weights are divided by first.
  std::vector<float> factors;
  /// How much an error in the result of that counts.
  std::vector<float> importance;
};

/// The weights of the packed ops. Integers keep their values. Fails if the encoding cannot hold a
/// weight.
std::optional<llvm::SmallVector<HostTensor, 3>>
packMatrix(const WeightMatrix &matrix, Encoding encoding, const ChannelRounding &rounding);

} // namespace tcc
