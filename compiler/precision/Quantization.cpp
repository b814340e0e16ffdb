#include "compiler/precision/Quantization.h"

#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"

#include <cmath>

using namespace mlir;

namespace tcc {
namespace {

/// Below this, the reciprocal of a step could overflow.
constexpr double smallestRange = 1e-25;

/// For each input channel, the norm of the weights that read it.
std::vector<double> channelWeights(ArrayRef<WeightedLayer> readers) {
  std::vector<double> norms(readers.front().channels());
  for (const WeightedLayer &layer : readers) {
    Filters filters = layer.filters();
    for (int64_t filter = 0; filter < filters.count; ++filter) {
      const float *weight = filters[filter].data();
      double *sums = &norms[filters.firstChannel(filter)];
      for (int64_t input = 0; input < filters.inputs; ++input)
        for (int64_t tap = 0; tap < filters.taps; ++tap, ++weight)
          sums[input] += double{*weight} * *weight;
    }
  }
  for (double &norm : norms)
    norm = std::sqrt(norm);
  return norms;
}

/// Whether the samples show what each channel can hold. The many pixels of a large map or tokens of
/// a text do. A channel of a small, late map answers to something that no sample may contain.
bool showsEveryChannel(const WeightedLayer &layer, int64_t samples) {
  constexpr int64_t manyPixels = 700, manyTokens = 1000;
  Shape shape = typicalShapeOf(layer.input());
  if (hasWindows(layer.product))
    return shape[2] * shape[3] >= manyPixels;
  // Either of two leading extents may be the batch.
  int64_t tokens = shape.size() > 2 ? *llvm::max_element(Dims(shape).drop_back()) : 1;
  return tokens > 1 && tokens * samples >= manyTokens;
}

/// A model's own input or a clamped value is unlikely to exceed what the samples held.
bool isBounded(Value x) { return !x.getDefiningOp() || x.getDefiningOp<MinimumOp>(); }

/// The range that each channel's bytes are to cover, as a share of the widest.
///
/// Clamping costs far more than rounding, so a channel gets a margin over its own extremes. It also
/// gets room to affect the result, through its weights, as much as a typical channel did, or if
/// the extremes are not `trusted`, as much as any did. None gets more than the whole tensor needed.
std::vector<double> chooseSpreads(ArrayRef<double> magnitudes, ArrayRef<double> weights,
                                  bool trusted) {
  constexpr double margin = 1.5;
  double widest = *llvm::max_element(magnitudes);
  std::vector<double> effects, spreads;
  for (auto [magnitude, weight] : llvm::zip(magnitudes, weights))
    effects.push_back(magnitude * weight);
  llvm::sort(effects);
  double effect = trusted ? effects[effects.size() / 2] : margin * effects.back();
  for (auto [magnitude, weight] : llvm::zip(magnitudes, weights)) {
    double room = effect > 0 && weight > 0 ? std::max(effect / weight, margin * magnitude) : widest;
    spreads.push_back(std::clamp(room / widest, 1e-6, 1.0));
  }
  return spreads;
}

/// For each tap, the share of the outputs for which it reads no padding.
std::vector<double> tapShares(Operation *product) {
  if (!hasWindows(product))
    return {1};
  auto share = [](Window open, int64_t tap) {
    open.input = open.input.typical();
    FixedWindow window = open.fixed();
    int64_t inside = 0;
    for (int64_t output = 0; output < window.output(); ++output)
      inside += window.position(output, tap) >= 0 && window.position(output, tap) < window.input;
    return static_cast<double>(inside) / window.output();
  };
  Window rows = getWindow(product, 0), columns = getWindow(product, 1);
  std::vector<double> shares;
  for (int64_t row = 0; row < rows.kernel; ++row)
    for (int64_t column = 0; column < columns.kernel; ++column)
      shares.push_back(share(rows, row) * share(columns, column));
  if (cast<Conv2dOp>(product).getMirrored())
    std::ranges::reverse(shares);
  return shares;
}

/// The largest sum of the weights of an even channel and the next, at one tap.
double largestPair(ArrayRef<float> weights, ArrayRef<double> spreads, size_t taps) {
  double largest = 0;
  for (size_t even = 0; even + taps < weights.size(); even += 2 * taps)
    for (size_t i = even; i < even + taps; ++i)
      largest = std::max(largest,
                         std::abs(weights[i] * spreads[i] + weights[i + taps] * spreads[i + taps]));
  return largest;
}

/// Rounds halves to even without a call into libm, which baseline x86-64 would need.
double roundSmall(double x) { return x + 0x1.8p52 - 0x1.8p52; }

} // namespace

std::optional<InputQuantization> chooseQuantization(ArrayRef<WeightedLayer> readers,
                                                    const ChannelStatistics &statistics) {
  std::vector<double> magnitudes;
  for (auto [low, high] : llvm::zip(statistics.lowest, statistics.highest))
    magnitudes.push_back(std::max(-low, high));
  if (*llvm::max_element(magnitudes) < smallestRange)
    return std::nullopt;

  bool trusted = showsEveryChannel(readers.front(), statistics.samples);
  InputQuantization quantization{.spreads = std::vector<double>(magnitudes.size(), 1)};
  if (llvm::none_of(readers, [](const WeightedLayer &x) { return x.sharesWeights; })) {
    quantization.spreads = chooseSpreads(magnitudes, channelWeights(readers), trusted);
    quantization.means = statistics.mean;
  }
  double below = 0, above = 0;
  for (auto [low, high, spread] :
       llvm::zip(statistics.lowest, statistics.highest, quantization.spreads)) {
    below = std::max(below, -low / spread);
    above = std::max(above, high / spread);
  }
  quantization.step = (below + above) / 255;
  quantization.zeroPoint = std::lround(below / quantization.step);
  if (!trusted && !isBounded(readers.front().input()))
    quantization.step *= 1 + std::min(2 / std::sqrt(statistics.samples), 0.5);
  return quantization;
}

RoundedFilters roundFilters(const WeightedLayer &layer, const InputQuantization &quantization) {
  Filters filters = layer.filters();
  RoundedFilters rounded{HostTensor::allocate(DType::I8, filters.values.count())};
  std::vector<double> shares = tapShares(layer.product);
  // For each weight of a group's filters: its channel's spread, and the mean of what it multiplies.
  std::vector<double> spreads, means;
  auto *next = rounded.values.elements<int8_t>();
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    if (int64_t first = filters.firstChannel(filter);
        filter % (filters.count / filters.groups) == 0) {
      spreads.clear();
      means.clear();
      for (int64_t channel = first; channel < first + filters.inputs; ++channel)
        for (double share : shares) {
          spreads.push_back(quantization.spreads[channel]);
          means.push_back(quantization.means.empty()
                              ? 0
                              : share * quantization.means[channel] / spreads.back());
        }
    }
    double largest = 0, shift = 0;
    for (auto [weight, spread] : llvm::zip(filters[filter], spreads))
      largest = std::max(largest, std::abs(weight * spread));
    if (quantization.smallPairs)
      largest = std::max(largest, largestPair(filters[filter], spreads, filters.taps));
    double scale = largest / 127, inverse = largest > 0 ? 1 / scale : 0;
    for (auto [weight, spread, mean] : llvm::zip(filters[filter], spreads, means)) {
      double exact = weight * spread * inverse, nearest = roundSmall(exact);
      *next++ = static_cast<int8_t>(nearest);
      shift += (exact - nearest) * mean;
    }
    rounded.scales.push_back(scale);
    if (!quantization.means.empty())
      rounded.shifts.push_back(shift * scale);
  }
  return rounded;
}

} // namespace tcc
