#include "compiler/precision/Probes.h"

#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ElementwiseOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
namespace {

void addOutput(Block &body, ArrayRef<Value> figures) {
  Operation *terminator = body.getTerminator();
  OpBuilder builder(terminator);
  TensorBuilder b(builder, terminator->getLoc());
  auto flat = llvm::map_to_vector(figures, [&](Value x) { return b.reshape(x, countOf(x)); });
  Value output = b.concat(flat, 0);
  terminator->insertOperands(terminator->getNumOperands(), output);
  auto function = cast<func::FuncOp>(body.getParentOp());
  (void)function.insertResult(function.getNumResults(), output.getType(), nullptr);
}

/// The product's result with its bias, if it has one.
Value withBias(Operation *product) {
  auto add = product->hasOneUse() ? dyn_cast<AddOp>(*product->user_begin()) : nullptr;
  return add && add.getType() == product->getResult(0).getType() && getConstantView(add.getRhs())
             ? Value(add)
             : product->getResult(0);
}

} // namespace

void probeInputs(Block &body, ArrayRef<WeightedLayer> layers) {
  SmallVector<Value> figures;
  for (const WeightedLayer &layer : layers) {
    OpBuilder builder(layer.product);
    TensorBuilder b(builder, layer.product->getLoc());
    Value x = layer.input();
    Shape dims = identityPermutation(rankOf(x));
    llvm::erase(dims, channelDimsOf(layer.product).input);
    figures.append({b.reduce(Reduction::Min, x, dims), b.reduce(Reduction::Max, x, dims),
                    b.mean(x, dims), b.mean(b.mul(x, x), dims)});
  }
  addOutput(body, figures);
}

void probeErrors(Block &body, ArrayRef<WeightedLayer> layers, const PrecisionPlan &plan) {
  LayerLowering lowering;
  SmallVector<Value> figures;
  for (const WeightedLayer &layer : layers) {
    Value result = withBias(layer.product);
    Value twin = lowering.build(layer, plan.at(layer.key).get());
    OpBuilder builder(layer.product);
    builder.setInsertionPointAfterValue(result);
    TensorBuilder b(builder, layer.product->getLoc());
    for (Value x : {b.sub(twin, layer.product->getResult(0)), result})
      figures.push_back(b.reduce(Reduction::Sum, b.mul(x, x), identityPermutation(rankOf(x))));
  }
  addOutput(body, figures);
}

} // namespace tcc
