#pragma once

#include "compiler/precision/Options.h"
#include "dialect/HostTensor.h"

#include "mlir/IR/Operation.h"

namespace tcc {

/// The f32 weights of a convolution or matrix product, as [filter, input channel, tap].
struct Filters {
  int64_t groups, count, inputs, taps;
  HostTensor values;

  /// `weights` has the shape of the product's second operand.
  static Filters of(mlir::Operation *product, const HostTensor &weights);

  llvm::ArrayRef<float> operator[](int64_t filter) const {
    return {values.elements<float>() + filter * inputs * taps, static_cast<size_t>(inputs * taps)};
  }
  /// The first channel of the product's input that a filter reads.
  int64_t firstChannel(int64_t filter) const { return filter / (count / groups) * inputs; }
};

/// A product of f32 activations with constant weights.
struct WeightedLayer {
  mlir::Operation *product;
  /// The user's name for it, which need not be unique.
  std::string name;
  /// Unique in its function, and the same in the functions for other batches.
  std::string key;
  /// Whether another layer has the same weights, as the steps of a recurrent one do.
  bool sharesWeights = false;

  mlir::Value input() const { return product->getOperand(0); }
  mlir::Value weights() const { return product->getOperand(1); }
  Filters filters() const;
  int64_t channels() const;
};

/// The layers of a decomposed and simplified function, in order.
std::vector<WeightedLayer> findLayers(mlir::Block &body);

/// Whether a pattern of `--keep-float` names the layer.
bool namesLayer(const std::string &pattern, const std::string &name);

/// Why the layer is better left in f32, whatever its input, or an empty string. The answer does not
/// depend on the processor or the batch.
std::string reasonToKeepFloat(const WeightedLayer &layer, const PrecisionOptions &options);

/// Throws `Error` if a pattern of `--keep-float` matches none of the layers.
void checkPatterns(llvm::ArrayRef<WeightedLayer> layers, const PrecisionOptions &options);

} // namespace tcc
