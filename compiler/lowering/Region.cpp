#include "compiler/lowering/Region.h"

#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/Anchors.h"
#include "dialect/HostTensor.h"
#include "dialect/ShapeOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"

#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

Scalar fromStorage(Scalar stored, Value tensor) {
  return dtypeOf(tensor) == DType::Bool ? notEqual(stored, stored.constant(0)) : stored;
}

Scalar toStorage(Scalar value, Value tensor) {
  return dtypeOf(tensor) == DType::Bool ? value.zeroExtend(8) : value;
}

Scalar splatElement(LinalgBuilder &b, Value constant) {
  Type type = scalarType(typeOf(constant).getElementType());
  TypedAttr attr;
  if (isa<FloatType>(type)) {
    attr = b.builder.getFloatAttr(type, *getSplat(constant));
  } else {
    uint64_t bits = 0;
    std::memcpy(&bits, getConstant(constant)->elements<char>(), elementSize(dtypeOf(constant)));
    attr = b.builder.getIntegerAttr(type, APInt(64, bits).trunc(type.getIntOrFloatBitWidth()));
  }
  return b.scalar(arith::ConstantOp::create(b.builder, b.location, attr));
}

} // namespace

BoundRegion::BoundRegion(FusedOp op, ArrayRef<View> operands, ArrayRef<View> results)
    : op(op), operands(operands), result(results.front()), furtherResults(results.drop_front()) {
  if (hasWindows(op.getAnchor()))
    padTop = getWindow(op.getAnchor(), 0).padBefore;
}

RegionFormula::RegionFormula(LinalgBuilder &b, BoundRegion &region, Value target)
    : b(b), region(region), target(target) {
  Block &body = *region.op.getBody();
  Operation *anchor = region.op.getAnchor();
  DenseSet<Value> needed{target};
  for (Operation &op : llvm::reverse(body.without_terminator())) {
    if (&op == anchor || !needed.contains(op.getResult(0)))
      continue;
    ops.push_back(&op);
    needed.insert_range(op.getOperands());
  }
  std::reverse(ops.begin(), ops.end());
  for (Value argument : body.getArguments()) {
    if (getGatherFrom(argument))
      gatherSources[argument] = b.memref(region.viewOf(argument));
    else if (needed.contains(argument))
      arguments.push_back(argument);
  }
}

SmallVector<View> RegionFormula::inputs(const Sizes &shape) const {
  return llvm::map_to_vector(arguments,
                             [&](Value x) { return region.viewOf(x).broadcastTo(shape); });
}

Scalar RegionFormula::build(ArrayRef<Scalar> inputs, std::optional<Scalar> anchor) const {
  DenseMap<Value, Value> values;
  for (auto [argument, input] : llvm::zip_equal(arguments, inputs))
    values[argument] = fromStorage(input, argument);
  if (anchor) {
    Value result = region.op.getAnchor()->getResult(0);
    values[result] = fromStorage(*anchor, result);
  }
  auto lookUp = [&](ValueRange tensors) {
    return llvm::map_to_vector(tensors, [&](Value x) { return b.scalar(values.at(x)); });
  };
  for (Operation *op : ops) {
    Value result = op->getResult(0), element;
    if (auto gather = dyn_cast<GatherOp>(op))
      element = fromStorage(b.gather(gatherSources.at(gather.getInput()), gather.getDims(),
                                     lookUp(gather.getIndices())),
                            result);
    else if (auto elementwise = dyn_cast<Elementwise>(op))
      element = elementwise.buildScalar(lookUp(op->getOperands()));
    else
      element = splatElement(b, result);
    values[result] = element;
  }
  return toStorage(b.scalar(values.at(target)), target);
}

void lowerRegion(LinalgBuilder &b, BoundRegion &region) {
  if (Anchor anchor = region.op.getAnchor())
    return AnchorLowerings::find(anchor)(b, region);
  RegionFormula formula(b, region, region.op.getYielded());
  b.map(formula.inputs(region.result.shape()), region.result,
        [&](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars{formula.build(x)}; });
}

void lowerReduction(LinalgBuilder &b, BoundRegion &region, const ReductionSpec &reduction,
                    const Sizes &space) {
  View result = region.result.reshaped(space);
  if (region.op.getYielded() == region.op.getAnchor()->getResult(0))
    return b.reduce(reduction, result);
  RegionFormula formula(b, region, region.op.getYielded());
  SmallVector<View> inputs = formula.inputs(region.result.shape());
  for (View &input : inputs)
    input = input.reshaped(space);
  b.reduce(reduction, inputs, result, [&](ArrayRef<Scalar> x) {
    return LinalgBuilder::Scalars{formula.build(x.drop_back(), x.back())};
  });
}

} // namespace tcc
