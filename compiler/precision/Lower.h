#pragma once

#include "compiler/precision/NarrowProducts.h"
#include "compiler/precision/Quantization.h"

#include <map>

namespace tcc {

/// The layers to lower, by their keys, each with the quantization of its input for int8 or null for
/// bf16. Layers that read one tensor share its quantization.
using PrecisionPlan = std::map<std::string, std::shared_ptr<const InputQuantization>>;

/// Builds narrow twins of the layers of one function, beside the layers themselves.
class LayerLowering {
public:
  /// The twin's f32 result.
  mlir::Value build(const WeightedLayer &layer, const InputQuantization *quantization);

  /// Lets the residual additions and max pools that also read a twin's input read its narrow form,
  /// so that the f32 form is never stored.
  void shareNarrowInputs();

private:
  struct NarrowInput {
    mlir::Value value;
    int64_t channelDim;
  };

  mlir::Value narrowInput(const WeightedLayer &layer, const InputQuantization *quantization);

  llvm::MapVector<std::pair<mlir::Value, const InputQuantization *>, NarrowInput> inputs;
  /// Of the weights that several layers share.
  llvm::DenseMap<mlir::Value, mlir::Value> bfloatWeights;
  llvm::DenseMap<mlir::Value, IntegerFilters> integerWeights;
};

/// Replaces the planned layers in every function of a decomposed and simplified module.
void lowerLayers(mlir::Operation *module, const PrecisionPlan &plan);

} // namespace tcc
