#include "dialect/LinearOps.h"

#include "dialect/Family.h"
#include "dialect/Narrow.h"
#include "dialect/NormOps.h"

using namespace mlir;

namespace tcc {
namespace {

FailureOr<Sizes> multiplyShapes(Operation *op, const Sizes &lhs, const Sizes &rhs) {
  std::optional<Sizes> shape;
  if (lhs.size() >= 2 && rhs.size() >= 2 && assumeEqual(lhs.back(), rhs[rhs.size() - 2]))
    shape = broadcastSizes(lhs.dropBack(2), rhs.dropBack(2));
  if (!shape)
    return op->emitOpError() << "cannot multiply " << lhs.format() << " by " << rhs.format();
  return shape->followedBy({lhs[lhs.size() - 2], rhs.back()});
}

InferredType inferAttention(Operation *op, Value mask) {
  Sizes keys = sizesOf(op->getOperand(1));
  if (keys.size() >= 2)
    std::swap(keys.back(), keys[keys.size() - 2]);
  FailureOr<Sizes> scores = multiplyShapes(op, sizesOf(op->getOperand(0)), keys);
  Value query = op->getOperand(0);
  auto isCompatible = [&](Value x) {
    bool isWidened = dtypeOf(query) == DType::F32 && elementSize(dtypeOf(x)) == 2;
    return isWidened || succeeded(verifySameElementType(op, {query, x}));
  };
  if (failed(scores) || !llvm::all_of(op->getOperands().slice(1, 2), isCompatible))
    return failure();
  if (mask) {
    if (dtypeOf(mask) != DType::Bool && failed(verifySameElementType(op, {query, mask})))
      return failure();
    std::optional<Sizes> masked = broadcastSizes(*scores, sizesOf(mask));
    if (!masked)
      return op->emitOpError() << "has a mask of " << sizesOf(mask).format() << " for scores of "
                               << scores->format();
    scores = *masked;
  }
  FailureOr<Sizes> shape = multiplyShapes(op, *scores, sizesOf(op->getOperand(2)));
  if (failed(shape))
    return failure();
  return typeLike(op->getOperand(0), *shape);
}

} // namespace

Value visibleKeys(TensorBuilder &b, Value mask) {
  return dtypeOf(mask) == DType::Bool ? mask
                                      : b.compare(Comparison::Ne, mask, b.scalar(mask, -INFINITY));
}

Value maskScores(TensorBuilder &b, Value scores, Value mask) {
  if (!mask)
    return scores;
  Value biased = dtypeOf(mask) == DType::Bool ? scores : b.add(scores, mask);
  return b.where(visibleKeys(b, mask), biased, b.scalar(scores, -INFINITY));
}

Value causalMask(TensorBuilder &b, Value query, Value key) {
  auto positions = [&](Value x, int64_t dim) { return b.iota(extentOf(x, rankOf(x) - 2), dim, 2); };
  return b.compare(Comparison::Le, positions(key, 1), positions(query, 0));
}

Value maskValues(TensorBuilder &b, Value values, Value mask) {
  if (!mask || rankOf(mask) == 0)
    return values;
  Value seen = visibleKeys(b, rankOf(mask) == 1 ? b.unsqueeze(mask, 0) : mask);
  int64_t queries = rankOf(seen) - 2;
  seen = b.swapDims(b.reduce(Reduction::Max, seen, queries), queries, queries + 1);
  return b.where(seen, values, b.scalar(values, 0));
}

InferredType MatmulOp::inferType() {
  FailureOr<Sizes> shape = multiplyShapes(*this, sizesOf(getLhs()), sizesOf(getRhs()));
  if (failed(shape) || failed(verifyFactors(*this)))
    return failure();
  return tensorTypeOf(*shape, wideElementType(getLhs()));
}

bool MatmulOp::isParallel(int64_t) { return true; }

int64_t MatmulOp::getOperandDim(unsigned operand, int64_t dim) {
  bool isOthers = rankOf(*this) - dim == (operand == 0 ? 1 : 2);
  return isOthers ? -1 : alignedDim((*this)->getOpOperand(operand), dim);
}

int64_t MatmulOp::countSteps() { return typicalShapeOf(getLhs()).back(); }
bool MatmulOp::takesEpilogue() { return true; }
bool MatmulOp::sharesWeights() { return sizesOf(getRhs()).dropBack(2).count() == 1; }

ChannelDims MatmulOp::getChannelDims() {
  return {.input = rankOf(getLhs()) - 1,
          .result = rankOf(*this) - 1,
          .summed = rankOf(getRhs()) - 2,
          .filters = rankOf(getRhs()) - 1};
}

std::optional<Box> MatmulOp::getNeededBox(unsigned operand, const Box &box) {
  Sizes shape = sizesOf(getOperand(operand)), batch = sizesOf(*this).dropBack(2);
  // An extent that only a condition of the model holds at one cannot be told from the others.
  for (auto [own, wide] :
       llvm::zip(llvm::drop_begin(llvm::reverse(shape), 2), llvm::reverse(batch)))
    if (own != 1 && own.typical() != wide.typical())
      return std::nullopt;
  int64_t fromEnd = operand == 0 ? 2 : 1;
  return box.broadcastFrom(shape, 2).withRange(shape.size() - fromEnd, box,
                                               rankOf(*this) - fromEnd);
}

std::optional<ProductShape> MatmulOp::getProductShape() {
  Sizes result = sizesOf(*this);
  Extent rows = sharesWeights() ? result.dropBack().count() : result[result.size() - 2];
  return shapeOfProduct(*this, rows, result.back(), countSteps());
}

Shape MatmulOp::arrange(Arrangement &operands) {
  ChannelDims dims = getChannelDims();
  // A dot instruction reads neighbouring channels as one word.
  if (wordLength(*this) > 1 && operands.layoutOf(0).strides[dims.input] != 1)
    operands.copy(0, identityPermutation(rankOf(getLhs())));
  bool willBePacked = operands.isConstant(1) && sharesWeights();
  if (!willBePacked && !operands.layoutOf(1).stepsByOne(dims.filters))
    operands.copy(1, identityPermutation(rankOf(getRhs())));
  return identityPermutation(rankOf(*this));
}

bool LinearOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }
int64_t LinearOp::getOperandDim(unsigned operand, int64_t dim) { return operand == 0 ? dim : -1; }

InferredType LinearOp::inferType() {
  if (failed(verifyRank(*this, "weight", getWeight(), 2)) ||
      failed(verifySameElementType(*this, getOperands())))
    return failure();
  Sizes weight = sizesOf(getWeight());
  Sizes shape(sizesOf(getInput()));
  if (shape.empty() || !assumeEqual(shape.back(), weight[1]))
    return emitOpError() << "needs " << weight.takeBack(1).format()
                         << " input features, but its input is " << shape.format();
  if (failed(verifyShape(*this, "bias", getBias(), weight[0])))
    return failure();
  shape.back() = weight[0];
  return typeLike(getInput(), shape);
}

Value LinearOp::decompose(TensorBuilder &b) {
  Value x = rankOf(getInput()) == 1 ? b.unsqueeze(getInput(), 0) : getInput();
  Value y = b.matmul(x, b.swapDims(getWeight(), 0, 1));
  return b.reshape(getBias() ? b.add(y, getBias()) : y, sizesOf(*this));
}

bool AttentionOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }

int64_t AttentionOp::getOperandDim(unsigned operand, int64_t dim) {
  bool isKeyOrValue = operand == 1 || operand == 2;
  return isKeyOrValue && dim == rankOf(*this) - 2 ? -1
                                                  : alignedDim((*this)->getOpOperand(operand), dim);
}

InferredType AttentionOp::inferType() { return inferAttention(*this, getMask()); }

Value AttentionOp::decompose(TensorBuilder &b) {
  int64_t rank = rankOf(getKey());
  Value scores = b.mul(b.matmul(getQuery(), b.swapDims(getKey(), rank - 2, rank - 1)), getScale());
  scores = maskScores(b, scores, getMask());
  Value weights = b.create<SoftmaxOp>(scores, rankOf(scores) - 1, /*safe=*/true);
  return b.matmul(weights, maskValues(b, getValue(), getMask()));
}

InferredType CausalAttentionOp::inferType() { return inferAttention(*this, nullptr); }
bool CausalAttentionOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 2; }

int64_t CausalAttentionOp::getOperandDim(unsigned operand, int64_t dim) {
  return alignedDim((*this)->getOpOperand(operand), dim);
}

Value CausalAttentionOp::decompose(TensorBuilder &b) {
  Value mask = causalMask(b, getQuery(), getKey());
  return b.create<AttentionOp>(getQuery(), getKey(), getValue(), mask, getScale());
}

InferredType StreamedAttentionOp::inferType() {
  InferredType type = inferAttention(*this, getMask());
  if (succeeded(type) && getBounds() &&
      (rankOf(getBounds()) == 0 || sizesOf(getBounds()).back() != 2 ||
       !broadcastsTo(sizesOf(getBounds()).dropBack(), sizesOf(*type).dropBack())))
    return emitOpError() << "needs a pair of bounds for each query, not "
                         << sizesOf(getBounds()).format();
  return type;
}

int64_t StreamedAttentionOp::countSteps() {
  Shape keys = sizesOf(getKey()).takeBack(2).typical();
  return keys[0] + keys[0] * keys[1] / std::max<int64_t>(typicalShapeOf(*this).back(), 1);
}

std::optional<ProductShape> StreamedAttentionOp::getProductShape() {
  if (hasFewQueries())
    return std::nullopt;
  return ProductShape{.rows = keyBlock,
                      .columns = queryBlock,
                      .steps = typicalShapeOf(getQuery()).back(),
                      .elementBytes = static_cast<int64_t>(elementSize(dtypeOf(*this))),
                      .hasOpenRows = true};
}

/// Heads that were split off the queries can be joined again without a copy.
Shape StreamedAttentionOp::arrange(Arrangement &operands) {
  Shape order = operands.layoutOf(0).order();
  return order.size() == rankOf(*this) && order.back() == rankOf(*this) - 1
             ? order
             : identityPermutation(rankOf(*this));
}

InferredType AttentionGradientsOp::inferType() {
  InferredType result = inferAttention(*this, getMask());
  if (failed(result) || failed(verifySameElementType(*this, getOperands().take_front(4))) ||
      failed(verifyShape(*this, "gradient", getGradient(), sizesOf(*result))))
    return failure();
  for (Value x : getOperands().take_front(3))
    if (sizesOf(x).dropBack(2) != sizesOf(*result).dropBack(2))
      return emitOpError() << "needs the same leading extents in all operands but the mask";
  return typeOf(getQuery());
}

SmallVector<Type> AttentionGradientsOp::inferFurtherTypes(RankedTensorType) {
  return {getKey().getType(), getValue().getType()};
}

int64_t AttentionGradientsOp::countSteps() {
  constexpr int64_t products = 5;
  return products * sizesOf(getKey()).takeBack(2).front().typical();
}

std::optional<ProductShape> AttentionGradientsOp::getProductShape() {
  return ProductShape{.rows = StreamedAttentionOp::keyBlock,
                      .columns = 16,
                      .steps = typicalShapeOf(getQuery()).back(),
                      .elementBytes = elementSize(dtypeOf(getQuery())),
                      .hasOpenRows = true};
}

Shape AttentionGradientsOp::arrange(Arrangement &operands) {
  Shape order = identityPermutation(rankOf(getQuery()));
  for (unsigned operand : {0, 3})
    if (!operands.layoutOf(operand).stepsByOne(order.back()))
      operands.copy(operand, order);
  return order;
}

void addLinearOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/LinearOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/LinearOps.cpp.inc"
