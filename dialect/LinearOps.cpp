#include "dialect/LinearOps.h"

#include "dialect/Family.h"
#include "dialect/Narrow.h"
#include "dialect/NormOps.h"

using namespace mlir;

namespace tcc {
namespace {

FailureOr<Shape> multiplyShapes(Operation *op, Dims lhs, Dims rhs) {
  std::optional<Shape> shape;
  if (lhs.size() >= 2 && rhs.size() >= 2 && lhs.back() == rhs[rhs.size() - 2])
    shape = broadcastShapes(lhs.drop_back(2), rhs.drop_back(2));
  if (!shape)
    return op->emitOpError() << "cannot multiply " << formatShape(lhs) << " by "
                             << formatShape(rhs);
  shape->append({lhs[lhs.size() - 2], rhs.back()});
  return *shape;
}

Value visibleKeys(TensorBuilder &b, Value mask) {
  return dtypeOf(mask) == DType::Bool ? mask
                                      : b.compare(Comparison::Ne, mask, b.scalar(mask, -INFINITY));
}

} // namespace

Value maskScores(TensorBuilder &b, Value scores, Value mask) {
  if (!mask)
    return scores;
  Value biased = dtypeOf(mask) == DType::Bool ? scores : b.add(scores, mask);
  return b.where(visibleKeys(b, mask), biased, b.scalar(scores, -INFINITY));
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
  FailureOr<Shape> shape = multiplyShapes(*this, shapeOf(getLhs()), shapeOf(getRhs()));
  if (failed(shape) || failed(verifyFactors(*this)))
    return failure();
  return typeOf(getLhs()).clone(*shape, wideElementType(getLhs()));
}

bool MatmulOp::isParallel(int64_t) { return true; }

int64_t MatmulOp::getOperandDim(unsigned operand, int64_t dim) {
  bool isOthers = rankOf(*this) - dim == (operand == 0 ? 1 : 2);
  return isOthers ? -1 : alignedDim((*this)->getOpOperand(operand), dim);
}

int64_t MatmulOp::countSteps() { return shapeOf(getLhs()).back(); }
bool MatmulOp::takesEpilogue() { return true; }
bool MatmulOp::sharesWeights() { return product(shapeOf(getRhs()).drop_back(2)) == 1; }

ChannelDims MatmulOp::getChannelDims() {
  return {.input = rankOf(getLhs()) - 1,
          .result = rankOf(*this) - 1,
          .summed = rankOf(getRhs()) - 2,
          .filters = rankOf(getRhs()) - 1};
}

std::optional<Box> MatmulOp::getNeededBox(unsigned operand, const Box &box) {
  Dims shape = shapeOf(getOperand(operand));
  int64_t fromEnd = operand == 0 ? 2 : 1;
  return box.broadcastFrom(shape, 2).withRange(shape.size() - fromEnd, box,
                                               rankOf(*this) - fromEnd);
}

std::optional<ProductShape> MatmulOp::getProductShape() {
  Dims result = shapeOf(*this);
  int64_t rows = sharesWeights() ? product(result.drop_back()) : result[result.size() - 2];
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
  Dims weight = shapeOf(getWeight());
  Shape shape(shapeOf(getInput()));
  if (shape.empty() || shape.back() != weight[1])
    return emitOpError() << "needs " << weight[1] << " input features, but its input is "
                         << formatShape(shape);
  if (failed(verifyShape(*this, "bias", getBias(), weight[0])))
    return failure();
  shape.back() = weight[0];
  return typeOf(getInput()).clone(shape);
}

Value LinearOp::decompose(TensorBuilder &b) {
  Value x = rankOf(getInput()) == 1 ? b.unsqueeze(getInput(), 0) : getInput();
  Value y = b.matmul(x, b.swapDims(getWeight(), 0, 1));
  return b.reshape(getBias() ? b.add(y, getBias()) : y, shapeOf(*this));
}

bool AttentionOp::isParallel(int64_t dim) { return dim < rankOf(*this) - 1; }

int64_t AttentionOp::getOperandDim(unsigned operand, int64_t dim) {
  bool isKeyOrValue = operand == 1 || operand == 2;
  return isKeyOrValue && dim == rankOf(*this) - 2 ? -1
                                                  : alignedDim((*this)->getOpOperand(operand), dim);
}

InferredType AttentionOp::inferType() {
  Shape keys(shapeOf(getKey()));
  if (keys.size() >= 2)
    std::swap(keys.back(), keys[keys.size() - 2]);
  FailureOr<Shape> scores = multiplyShapes(*this, shapeOf(getQuery()), keys);
  if (failed(scores) || failed(verifySameElementType(*this, getOperands().take_front(3))))
    return failure();
  if (Value mask = getMask()) {
    if (dtypeOf(mask) != DType::Bool && failed(verifySameElementType(*this, getOperands())))
      return failure();
    std::optional<Shape> masked = broadcastShapes(*scores, shapeOf(mask));
    if (!masked)
      return emitOpError() << "has a mask of " << formatShape(shapeOf(mask)) << " for scores of "
                           << formatShape(*scores);
    scores = *masked;
  }
  FailureOr<Shape> shape = multiplyShapes(*this, *scores, shapeOf(getValue()));
  if (failed(shape))
    return failure();
  return typeOf(getQuery()).clone(*shape);
}

Value AttentionOp::decompose(TensorBuilder &b) {
  int64_t rank = rankOf(getKey());
  Value scores = b.mul(b.matmul(getQuery(), b.swapDims(getKey(), rank - 2, rank - 1)), getScale());
  scores = maskScores(b, scores, getMask());
  Value weights = b.create<SoftmaxOp>(scores, rankOf(scores) - 1, /*safe=*/true);
  return b.matmul(weights, maskValues(b, getValue(), getMask()));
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
