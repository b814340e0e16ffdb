#include "compiler/evaluate/Evaluator.h"
#include "compiler/precision/NarrowProducts.h"
#include "compiler/precision/Passes.h"
#include "compiler/precision/Requantize.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_USEINTEGERSPASS
#include "compiler/precision/Passes.h.inc"

namespace {

/// Views of `(cast(bytes) + offset) * scale`.
struct Dequantized {
  Value bytes, offset, centred, scale;
  /// In the order in which they apply.
  SmallVector<Operation *> views;

  static std::optional<Dequantized> match(Value value) {
    SmallVector<Operation *> views;
    for (; isView(value.getDefiningOp()); value = views.front()->getOperand(0))
      views.insert(views.begin(), value.getDefiningOp());
    auto mul = value.getDefiningOp<MulOp>();
    auto add = mul ? mul.getLhs().getDefiningOp<AddOp>() : nullptr;
    auto cast = add ? add.getLhs().getDefiningOp<CastOp>() : nullptr;
    if (!cast || cast.getType() != value.getType() || dtypeOf(value) != DType::F32 ||
        !llvm::is_contained({DType::U8, DType::I8}, dtypeOf(cast.getInput())))
      return std::nullopt;
    return Dequantized{cast.getInput(), add.getRhs(), add, mul.getRhs(), views};
  }

  /// The elements of a constant that broadcasts to the bytes, as the product sees them.
  std::optional<HostTensor> evaluate(Value value) const {
    std::optional<HostTensor> tensor = isOpen(bytes) ? std::nullopt : Evaluator().evaluate(value);
    if (tensor)
      tensor->layout = tensor->layout.broadcastTo(shapeOf(bytes));
    for (Operation *view : views)
      tensor = tensor ? evaluateOp(view, *tensor) : std::nullopt;
    return tensor;
  }
};

std::optional<double> evaluateNumber(Value value) {
  std::optional<HostTensor> tensor =
      isOneElement(value) ? Evaluator().evaluate(value) : std::nullopt;
  return tensor ? std::optional(tensor->toDoubles().front()) : std::nullopt;
}

std::optional<IntegerFilters> integerFilters(TensorBuilder &b, Operation *product,
                                             const Dequantized &weights) {
  std::optional<HostTensor> centred = weights.evaluate(weights.centred);
  std::optional<HostTensor> scale = weights.evaluate(weights.scale);
  if (!centred || !scale)
    return std::nullopt;
  Filters filters = Filters::of(product, *centred), scales = Filters::of(product, *scale);
  HostTensor values = HostTensor::allocate(DType::I8, centred->count());
  auto *next = values.elements<int8_t>();
  std::vector<double> filterScales;
  for (int64_t filter = 0; filter < filters.count; ++filter) {
    if (!llvm::all_equal(scales[filter]))
      return std::nullopt;
    filterScales.push_back(scales[filter].front());
    for (float weight : filters[filter])
      if (!(weight >= -128 && weight <= 127) || (*next++ = static_cast<int8_t>(weight)) != weight)
        return std::nullopt;
  }
  return IntegerFilters(b, product, values, std::move(filterScales));
}

/// The product's result from bytes, or null.
Value multiplyAsIntegers(TensorBuilder &b, Operation *op) {
  std::optional<Dequantized> input = Dequantized::match(op->getOperand(0));
  std::optional<Dequantized> weights = Dequantized::match(op->getOperand(1));
  auto conv = dyn_cast<Conv2dOp>(op);
  if (!input || !weights || mayOverflow(op) || isEmpty(op->getOperand(0)) ||
      isEmpty(op->getOperand(1)) || !cast<Product>(op).sharesWeights())
    return nullptr;
  std::optional<double> offset = evaluateNumber(input->offset), step = evaluateNumber(input->scale);
  if (!offset || !step)
    return nullptr;
  bool isSigned = dtypeOf(input->bytes) == DType::I8;
  double zero = (isSigned ? 128 : 0) - *offset;
  if (!(zero >= 0 && zero <= 255) || zero != std::floor(zero) ||
      !suitsZeroPoint(op, std::lround(zero)))
    return nullptr;
  std::optional<IntegerFilters> filters = integerFilters(b, op, *weights);
  if (!filters)
    return nullptr;

  Value bytes = input->bytes;
  if (isSigned)
    bytes = b.cast(b.add(b.cast(bytes, DType::I32), 128), DType::U8);
  for (Operation *view : input->views)
    bytes = b.rebuildAs(b.tensorType(sizesOf(view->getResult(0)), DType::U8), view, bytes);
  Value result = multiplyBytes(b, op, bytes, std::lround(zero), *step, *filters);
  return conv && conv.getBias() ? b.add(result, b.alongDim(conv.getBias(), 1, 4)) : result;
}

/// `saturate(round(x / scale) + zero)` becomes `saturate(x * (1 / scale) + zero)` where the factor
/// joins others. Only ties can change, and a computed `x` meets those by chance.
Value multiplyByReciprocal(TensorBuilder &b, Operation *op) {
  auto add = isa<SaturateOp>(op) ? op->getOperand(0).getDefiningOp<AddOp>() : nullptr;
  auto round = add ? add.getLhs().getDefiningOp<RoundOp>() : nullptr;
  auto div = round ? round.getInput().getDefiningOp<DivOp>() : nullptr;
  if (!div || !getConstantView(div.getRhs()) || !absorbsScale(div.getLhs()))
    return nullptr;
  return b.create<SaturateOp>(b.add(b.mul(div.getLhs(), b.reciprocal(div.getRhs())), add.getRhs()));
}

struct UseIntegers : impl::UseIntegersPassBase<UseIntegers> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    bool changed = false;
    getOperation().walk([&](Operation *op) {
      OpBuilder builder(op);
      TensorBuilder b(builder, op->getLoc());
      if (Value result = isa<Product>(op) ? multiplyAsIntegers(b, op) : nullptr) {
        op->getResult(0).replaceAllUsesWith(result);
        changed = true;
      }
    });
    if (!changed)
      return;
    eraseUnused(getOperation());
    if (exact)
      return;
    applyRules(getOperation(), {foldConstant, multiplyByReciprocal});
    simplifyRequantization(getOperation());
  }
};

} // namespace
} // namespace tcc
