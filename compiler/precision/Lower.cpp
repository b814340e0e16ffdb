#include "compiler/precision/Lower.h"

#include "compiler/precision/Requantize.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/PoolOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// The size of a step in each channel, to the given power.
Value stepsOf(TensorBuilder &b, const InputQuantization &quantization, int power, int64_t dim,
              int64_t rank) {
  std::vector<double> steps;
  for (double spread : quantization.spreads)
    steps.push_back(std::pow(quantization.step * spread, power));
  return channelConstant(b, steps, dim, rank);
}

Value encode(TensorBuilder &b, Value x, const InputQuantization *quantization, int64_t dim) {
  if (!quantization)
    return b.cast(x, DType::BF16);
  x = b.mul(x, stepsOf(b, *quantization, -1, dim, rankOf(x)));
  return b.create<SaturateOp>(quantization->zeroPoint == 0 ? x : b.add(x, quantization->zeroPoint));
}

Value decode(TensorBuilder &b, Value narrow, const InputQuantization *quantization, int64_t dim) {
  Value x = b.cast(narrow, DType::F32);
  if (!quantization)
    return x;
  if (quantization->zeroPoint != 0)
    x = b.add(x, -quantization->zeroPoint);
  return b.mul(x, stepsOf(b, *quantization, 1, dim, rankOf(x)));
}

/// Whether nothing but `narrow`, additions and max pools reads `x`.
bool canShare(Value x, Value narrow) {
  return llvm::all_of(x.getUsers(), [&](Operation *user) {
    return isa<AddOp, MaxPool2dOp>(user) || !narrow.getDefiningOp()->isBeforeInBlock(user);
  });
}

} // namespace

Value LayerLowering::narrowInput(const WeightedLayer &layer,
                                 const InputQuantization *quantization) {
  NarrowInput &input = inputs[{layer.input(), quantization}];
  if (!input.value) {
    OpBuilder builder(layer.product->getContext());
    builder.setInsertionPointAfterValue(layer.input());
    TensorBuilder b(builder, layer.product->getLoc());
    int64_t dim = channelDimsOf(layer.product).input;
    input = {encode(b, layer.input(), quantization, dim), dim};
  }
  return input.value;
}

Value LayerLowering::build(const WeightedLayer &layer, const InputQuantization *quantization) {
  Value input = narrowInput(layer, quantization);
  OpBuilder builder(layer.product);
  TensorBuilder b(builder, layer.product->getLoc());
  if (!quantization) {
    Value &weights = bfloatWeights[layer.weights()];
    if (!weights)
      weights = b.cast(layer.weights(), DType::BF16);
    return multiplyNarrow(b, layer.product, input, weights);
  }

  auto known = integerWeights.find(layer.weights());
  RoundedFilters rounded{};
  if (known == integerWeights.end()) {
    rounded = roundFilters(layer, *quantization);
    known = integerWeights
                .try_emplace(layer.weights(), b, layer.product, rounded.values, rounded.scales)
                .first;
  }
  return multiplyBytes(b, layer.product, input, quantization->zeroPoint, quantization->step,
                       known->second, rounded.shifts);
}

void LayerLowering::shareNarrowInputs() {
  for (auto [source, narrow] : inputs) {
    auto [x, quantization] = source;
    // A transformer's residual stream is too sensitive, and small beside its products.
    if (narrow.channelDim != 1 || rankOf(x) != 4 || !x.getDefiningOp() ||
        !canShare(x, narrow.value))
      continue;
    for (OpOperand &use : llvm::make_early_inc_range(x.getUses())) {
      Operation *user = use.getOwner();
      if (!narrow.value.getDefiningOp()->isBeforeInBlock(user))
        continue;
      OpBuilder builder(user);
      TensorBuilder b(builder, user->getLoc());
      use.set(decode(b, narrow.value, quantization, narrow.channelDim));
    }
  }
}

void lowerLayers(Operation *module, const PrecisionPlan &plan) {
  for (Operation &function : module->getRegion(0).getOps()) {
    LayerLowering lowering;
    SmallVector<std::pair<Operation *, Value>> twins;
    for (const WeightedLayer &layer : findLayers(function.getRegion(0).front()))
      if (auto planned = plan.find(layer.key); planned != plan.end())
        twins.emplace_back(layer.product, lowering.build(layer, planned->second.get()));
    for (auto [product, twin] : twins) {
      product->getResult(0).replaceAllUsesWith(twin);
      product->dropAllReferences();
    }
    lowering.shareNarrowInputs();
    for (Operation *product : llvm::make_first_range(twins))
      product->erase();
  }
  simplifyRequantization(module);
}

} // namespace tcc
