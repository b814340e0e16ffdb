// A rounding error decides something only where the true value lies right on a boundary. That is
// common for zeros, counts and equal neighbours, and all but impossible behind learned weights and
// a bias. So sensitivity spreads backwards from each op with a boundary, and ends at such a layer.

#include "compiler/transforms/Sensitivity.h"

#include "compiler/evaluate/Evaluator.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ControlOps.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"
#include "dialect/ShapeOps.h"

#include <cmath>
#include <set>

using namespace mlir;

namespace tcc {
namespace {

/// The boundaries that lie ahead of a value, as bits.
enum Boundaries : unsigned {
  None = 0,
  SingularityAtZero = 1,
  DecisionAtZero = 2,
  DecisionElsewhere = 4,
  AtZero = SingularityAtZero | DecisionAtZero,
  Decision = DecisionAtZero | DecisionElsewhere,
};

/// A constant, or one that is only converted, as 16-bit weights are.
std::optional<HostTensor> getWeights(Value value) {
  while (auto cast = value.getDefiningOp<CastOp>())
    value = cast.getInput();
  return getConstantView(value);
}

/// The first few thousand elements.
std::vector<double> sampleOf(HostTensor tensor) {
  int64_t room = 4096;
  for (int64_t &extent : llvm::reverse(tensor.layout.shape)) {
    extent = std::min(extent, room);
    room /= std::max<int64_t>(extent, 1);
  }
  return tensor.toDoubles();
}

/// Whether weights look written by hand, as those of a box filter or a Laplacian are.
bool isHandMade(Value weights) {
  std::optional<HostTensor> constant = getWeights(weights);
  if (!constant)
    return false;
  std::vector<double> values = sampleOf(*constant);
  auto isRound = [](double x) { return !std::isfinite(x) || std::fmod(x, 1.0 / 256) == 0; };
  return llvm::all_of(values, isRound) ||
         std::set(values.begin(), values.end()).size() <= std::min<size_t>(values.size() / 2, 64);
}

bool isAllZero(const HostTensor &tensor) {
  return llvm::all_of(sampleOf(tensor), [](double x) { return x == 0; });
}

bool hasWeights(Operation *op) { return isa<Product, ConvTranspose2dOp, LinearOp>(op); }

/// Whether the op adds a constant or a bias, so that zeros in its input are none in its result.
bool movesZero(Operation *op) {
  if (hasWeights(op) && op->getNumOperands() == 3) {
    std::optional<HostTensor> bias = getWeights(op->getOperand(2));
    return !bias || !isAllZero(*bias);
  }
  auto isShift = [](Value x) {
    std::optional<HostTensor> constant = getWeights(x);
    return constant && !isAllZero(*constant);
  };
  if (auto norm = dyn_cast<BatchNormOp>(op))
    return !getWeights(norm.getBias()) || isShift(norm.getBias()) || isShift(norm.getMean());
  return isa<AddOp, SubOp>(op) && llvm::any_of(op->getOperands(), isShift);
}

/// False for a constant, a single number such as a count, and a norm with an epsilon.
bool mayHoldZeros(Value divisor) {
  Operation *op = divisor.getDefiningOp();
  if (isOneElement(divisor) || getWeights(divisor))
    return false;
  if (isView(op) || isa_and_nonnull<CastOp, PowOp, SqrtOp>(op))
    return mayHoldZeros(op->getOperand(0));
  return !op || !(movesZero(op) || (isa<MaximumOp>(op) && getWeights(op->getOperand(1))));
}

/// `value` where `x` is all `point`, if a few elementwise ops make it of `x` and constants.
std::optional<HostTensor> evaluateAt(Value value, Value x, const HostTensor &point, int depth = 6) {
  if (isOpen(x))
    return std::nullopt;
  if (value == x)
    return point.view(point.layout.broadcastTo(shapeOf(x)));
  if (std::optional<HostTensor> constant = getConstantView(value))
    return constant;
  Operation *op = value.getDefiningOp();
  if (depth == 0 || !isa_and_nonnull<Elementwise>(op))
    return std::nullopt;
  SmallVector<HostTensor> operands;
  for (Value operand : op->getOperands()) {
    std::optional<HostTensor> known = evaluateAt(operand, x, point, depth - 1);
    if (!known)
      return std::nullopt;
    operands.push_back(*known);
  }
  return evaluateOp(op, operands);
}

/// Whether a comparison only chooses between two formulas that meet at its boundary, as in ELU.
bool joinsPieces(CompareOp compare) {
  std::optional<HostTensor> point = getConstantView(compare.getRhs());
  if (!point || rankOf(compare.getRhs()) > 0)
    return false;
  auto valueAtPoint = [&](Value piece) {
    std::optional<HostTensor> known = evaluateAt(piece, compare.getLhs(), *point);
    std::vector<double> values = known ? sampleOf(*known) : std::vector<double>();
    return !values.empty() && llvm::all_equal(values) ? values.front() : NAN;
  };
  return llvm::all_of(compare->getUses(), [&](OpOperand &use) {
    auto where = dyn_cast<WhereOp>(use.getOwner());
    if (!where || use.getOperandNumber() != 0)
      return false;
    double first = valueAtPoint(where.getIfTrue());
    return std::abs(first - valueAtPoint(where.getIfFalse())) <= 1e-6 * std::abs(first);
  });
}

/// The boundaries that an op itself has in one of its floating-point operands.
Boundaries boundariesOf(OpOperand &use) {
  Operation *op = use.getOwner();
  if (auto compare = dyn_cast<CompareOp>(op))
    return joinsPieces(compare) ? None : Decision;
  // What becomes of a value in another graph is not followed.
  if (isa<IfOp, LoopOp, YieldOp>(op) || op->getNumResults() > 1)
    return Decision;
  // The last bit of a large angle is a large part of a turn.
  if (isa<FloorOp, CeilOp, RoundOp, RemOp, SinOp, CosOp>(op) ||
      (isa<ShapeRule>(op) && !isFloat(dtypeOf(op->getResult(0)))))
    return Decision;
  // Where a divisor is zero, it matters whether the dividend is too.
  if (auto quotient = dyn_cast<DivOp>(op))
    return use.getOperandNumber() == 1 || mayHoldZeros(quotient.getRhs()) ? SingularityAtZero
                                                                          : None;
  return isa<SqrtOp, LogOp, PowOp>(op) && use.getOperandNumber() == 0 ? SingularityAtZero : None;
}

} // namespace

DenseMap<Value, Sensitivity> findSensitivities(Block &body) {
  DenseMap<Value, unsigned> boundaries;
  DenseMap<Value, Sensitivity> found;
  for (Operation &op : llvm::reverse(body)) {
    unsigned inherited = op.getNumResults() == 1 ? boundaries.lookup(op.getResult(0)) : None;
    if ((inherited & AtZero) && movesZero(&op))
      inherited &= ~AtZero;
    if (inherited)
      found[op.getResult(0)] = inherited & Decision ? Sensitivity::Decisive : Sensitivity::Singular;
    if ((inherited & DecisionElsewhere) && hasWeights(&op) &&
        !llvm::any_of(op.getOperands().take_front(2), isHandMade))
      inherited &= ~DecisionElsewhere;
    for (OpOperand &use : op.getOpOperands())
      if (isFloat(dtypeOf(use.get())))
        boundaries[use.get()] |= inherited | boundariesOf(use);
  }
  return found;
}

} // namespace tcc
