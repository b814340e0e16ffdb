#include "compiler/evaluate/ExtentEvaluator.h"

#include "dialect/ElementwiseOps.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

#include <numeric>

using namespace mlir;

namespace tcc {
namespace {

/// Enough for the amounts of padding of the highest rank.
constexpr int64_t mostElements = 4 * maxRank;
constexpr int64_t deepest = 256;

using Number = std::optional<Ratio>;

std::optional<ExtentValues> ofConstant(const HostTensor &tensor) {
  ExtentValues values;
  if (!isFloat(tensor.dtype)) {
    for (int64_t element : tensor.toIntegers())
      values.elements.emplace_back(element);
    return values;
  }
  for (double element : tensor.toDoubles()) {
    Number number = Ratio::near(element, values.isRounded);
    if (!number)
      return std::nullopt;
    values.elements.push_back(*number);
  }
  return values;
}

/// A tensor like `value` that counts from `first`. Moving it shows where elements go.
HostTensor positionsIn(Value value, int64_t first = 0) {
  HostTensor positions = HostTensor::allocate(DType::I64, shapeOf(value));
  std::iota(positions.elements<int64_t>(), positions.elements<int64_t>() + countOf(value), first);
  return positions;
}

Claim compare(Comparison predicate, const Ratio &a, const Ratio &b) {
  switch (predicate) {
  case Comparison::Eq:
    return a.equals(b);
  case Comparison::Ne:
    return !a.equals(b);
  case Comparison::Lt:
    return !b.atMost(a);
  case Comparison::Le:
    return a.atMost(b);
  case Comparison::Gt:
    return !a.atMost(b);
  case Comparison::Ge:
    return b.atMost(a);
  }
  llvm_unreachable("unknown comparison");
}

Number convert(const Ratio &x, DType dtype) {
  if (dtype == DType::Bool)
    return (!x.equals({})).asNumber();
  if (dtype == DType::I64 || dtype == DType::I32)
    return x.truncate();
  return dtype == DType::F32 || dtype == DType::F64 ? Number(x) : std::nullopt;
}

Number computeElement(Operation *op, ArrayRef<Ratio> operands) {
  const Ratio &a = operands.front(), &b = operands.back();
  DType dtype = dtypeOf(op->getResult(0));
  auto logical = [&](const Ratio &x) { return dtype == DType::Bool ? Number(x) : std::nullopt; };
  return TypeSwitch<Operation *, Number>(op)
      .Case([&](AddOp) { return a + b; })
      .Case([&](SubOp) { return a - b; })
      .Case([&](MulOp) { return a * b; })
      .Case([&](DivOp) {
        Number quotient = divide(a, b);
        return quotient ? convert(*quotient, dtype) : quotient;
      })
      .Case([&](RemOp) {
        Number quotient = divide(a, b);
        return quotient ? a - b * quotient->truncate() : quotient;
      })
      .Case([&](MinimumOp) { return smaller(a, b); })
      .Case([&](MaximumOp) { return larger(a, b); })
      .Case([&](ReluOp) { return larger(a, Ratio()); })
      .Case([&](NegOp) { return Ratio() - a; })
      .Case([&](AbsOp) { return larger(a, Ratio() - a); })
      .Case([&](FloorOp) { return a.floor(); })
      .Case([&](CeilOp) { return a.ceil(); })
      .Case([&](RoundOp) { return a.isWhole() ? Number(a) : std::nullopt; })
      .Case([&](DetachOp) { return a; })
      .Case([&](CastOp) { return convert(a, dtype); })
      .Case([&](CompareOp cmp) { return compare(cmp.getPredicate(), a, b).asNumber(); })
      .Case([&](WhereOp) { return choose(a.numerator, operands[1], b); })
      .Case([&](AndOp) { return logical(smaller(a, b)); })
      .Case([&](OrOp) { return logical(larger(a, b)); })
      .Case([&](XorOp) { return logical(larger(a - b, b - a)); })
      .Default(std::nullopt);
}

std::optional<ExtentValues> computeElements(Operation *op, ArrayRef<ExtentValues> operands) {
  std::vector<SmallVector<Ratio, 3>> tuples(countOf(op->getResult(0)));
  for (auto [value, operand] : llvm::zip(op->getOperands(), operands)) {
    HostTensor own = positionsIn(value);
    HostTensor spread = own.view(own.layout.broadcastTo(shapeOf(op->getResult(0))));
    for (auto [tuple, position] : llvm::zip(tuples, spread.toIntegers()))
      tuple.push_back(operand.elements[position]);
  }
  ExtentValues result;
  for (ArrayRef<Ratio> tuple : tuples) {
    Number element = computeElement(op, tuple);
    if (!element)
      return std::nullopt;
    result.elements.push_back(*element);
  }
  return result;
}

/// As the bound that a clip leaves out, which is the largest float.
bool limitsNothing(Operation *op) {
  if (!isa<MinimumOp, MaximumOp>(op) || op->getOperand(0).getType() != op->getResult(0).getType())
    return false;
  double bound = getSplat(op->getOperand(1)).value_or(0);
  return (isa<MinimumOp>(op) ? bound : -bound) >= static_cast<double>(INT64_MAX);
}

std::optional<ExtentValues> reduceAll(ReduceOp op, ArrayRef<Ratio> elements) {
  if (countOf(op) != 1 || elements.empty())
    return std::nullopt;
  Ratio total = elements.front();
  for (const Ratio &x : elements.drop_front())
    total = op.getKind() == Reduction::Sum       ? total + x
            : op.getKind() == Reduction::Product ? total * x
            : op.getKind() == Reduction::Max     ? larger(total, x)
                                                 : smaller(total, x);
  return ExtentValues{{total}};
}

} // namespace

std::optional<ExtentValues> ExtentEvaluator::evaluate(Value value) {
  if (auto found = known.find(value); found != known.end())
    return found->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  std::optional<ExtentValues> values = depth < deepest ? compute(value) : std::nullopt;
  return known[value] = std::move(values);
}

void ExtentEvaluator::restart(ArrayRef<std::pair<Value, Extent>> given) {
  known.clear();
  for (auto [value, formula] : given)
    known[value] = ExtentValues{{formula}};
}

std::optional<ExtentValues> ExtentEvaluator::compute(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || isOpen(value) || countOf(value) > mostElements)
    return std::nullopt;
  if (auto range = dyn_cast<RangeOp>(op)) {
    ExtentValues values;
    for (int64_t i = 0; i < countOf(value); ++i)
      values.elements.emplace_back(range.getStart() + i);
    return values;
  }
  if (std::optional<HostTensor> constant = constants.evaluate(value))
    return ofConstant(*constant);
  if (limitsNothing(op))
    return evaluate(op->getOperand(0));

  SmallVector<ExtentValues> operands;
  for (Value operand : op->getOperands()) {
    std::optional<ExtentValues> values = evaluate(operand);
    if (!values)
      return std::nullopt;
    operands.push_back(std::move(*values));
  }
  auto reduce = dyn_cast<ReduceOp>(op);
  std::optional<ExtentValues> result = isa<Elementwise>(op) ? computeElements(op, operands)
                                       : reduce ? reduceAll(reduce, operands.front().elements)
                                                : rearrange(op, operands);
  if (!result)
    return result;
  result->isRounded = llvm::any_of(operands, std::mem_fn(&ExtentValues::isRounded));
  result->isEstimate = llvm::any_of(operands, [&](const ExtentValues &operand) {
    auto isQuotient = [](const Ratio &x) { return !x.denominator.isFixed(); };
    return operand.isEstimate ||
           (isa<AddOp, SubOp, MulOp, DivOp>(op) && llvm::any_of(operand.elements, isQuotient));
  });
  return result;
}

std::optional<ExtentValues> ExtentEvaluator::rearrange(Operation *op,
                                                       ArrayRef<ExtentValues> operands) {
  if (!isView(op) && !isa<ConcatOp, GatherOp>(op))
    return std::nullopt;
  std::vector<Ratio> all;
  SmallVector<HostTensor> positions;
  for (auto [value, operand] : llvm::zip(op->getOperands(), operands)) {
    bool isIndex = isa<GatherOp>(op) && !positions.empty();
    std::optional<HostTensor> tensor =
        isIndex ? constants.evaluate(value) : positionsIn(value, std::ssize(all));
    if (!tensor)
      return std::nullopt;
    positions.push_back(*tensor);
    llvm::append_range(all, operand.elements);
  }
  std::optional<HostTensor> moved = evaluateOp(op, positions);
  if (!moved)
    return std::nullopt;
  ExtentValues result;
  for (int64_t position : moved->toIntegers())
    result.elements.push_back(all[position]);
  return result;
}

} // namespace tcc
