#include "compiler/evaluate/Evaluator.h"

#include "compiler/evaluate/Formula.h"
#include "compiler/evaluate/Irregular.h"
#include "compiler/evaluate/Numbers.h"
#include "dialect/Builder.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

#include "mlir/IR/IRMapping.h"

#include <cmath>
#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

/// Larger results are left to run time, so that a small file cannot ask for all of memory.
constexpr int64_t largestResultBytes = int64_t{4} << 30;

HostTensor evaluateConcat(ConcatOp op, ArrayRef<HostTensor> parts) {
  HostTensor result = HostTensor::allocate(parts.front().dtype, shapeOf(op));
  int64_t start = 0;
  for (const HostTensor &part : parts) {
    int64_t size = part.shape()[op.getDim()];
    part.copyTo(result.view(result.layout.sliced(op.getDim(), start, size)));
    start += size;
  }
  return result;
}

HostTensor evaluateGather(GatherOp op, ArrayRef<HostTensor> operands) {
  const HostTensor &source = operands.front();
  Shape shape(shapeOf(op));
  SmallVector<Layout> layouts{{shape, Shape(shape.size(), 0), source.layout.offset}};
  Shape indexedDims;
  for (auto [sourceDim, dim] : llvm::enumerate(op.getDims())) {
    if (dim >= 0) {
      layouts.front().strides[dim] += source.layout.strides[sourceDim];
      continue;
    }
    indexedDims.push_back(sourceDim);
    layouts.push_back(operands[indexedDims.size()].layout.broadcastTo(shape));
  }

  HostTensor result = HostTensor::allocate(source.dtype, shape);
  int64_t size = elementSize(source.dtype);
  char *next = result.elements<char>();
  forEachRun(layouts, [&](Dims offsets, int64_t count, Dims steps) {
    for (int64_t i = 0; i < count; ++i, next += size) {
      int64_t offset = offsets[0] + i * steps[0];
      for (size_t k = 1; k < operands.size(); ++k) {
        int64_t index, dim = indexedDims[k - 1];
        std::memcpy(&index, operands[k].data.get() + (offsets[k] + i * steps[k]) * 8, 8);
        offset +=
            std::clamp<int64_t>(index, 0, source.shape()[dim] - 1) * source.layout.strides[dim];
      }
      std::memcpy(next, source.data.get() + offset * size, size);
    }
  });
  return result;
}

/// A reduction is a tree of elementwise ops on halves, which also keeps its rounding error small.
Value reduceByHalves(TensorBuilder &b, ReduceOp op) {
  bool addsFloats = op.getKind() == Reduction::Sum && isFloat(dtypeOf(op));
  Value x = b.cast(op.getInput(), addsFloats ? DType::F64 : dtypeOf(op));
  if (countOf(x) == 0)
    return b.full(shapeOf(op), dtypeOf(op), reductionIdentity(op.getKind(), dtypeOf(op)));
  for (int64_t dim : op.getDims())
    while (int64_t half = shapeOf(x)[dim] / 2) {
      Value pairs = b.combine(op.getKind(), b.slice(x, dim, 0, half), b.slice(x, dim, half, half));
      x = b.concat({pairs, b.slice(x, dim, 2 * half, shapeOf(x)[dim] % 2)}, dim);
    }
  return b.cast(x, dtypeOf(op));
}

template <typename Element, typename Total>
HostTensor scanInOrder(ScanOp op, std::vector<Total> values) {
  Dims shape = shapeOf(op);
  size_t step = product(shape.drop_front(op.getDim() + 1)), span = step * shape[op.getDim()];
  for (size_t start = 0; start < values.size(); start += span)
    for (size_t i = start + step; i < start + span; ++i)
      values[i] = combine(op.getKind(), values[i - step], values[i]);
  HostTensor result = HostTensor::allocate(dtypeOf(op), shape);
  llvm::copy(values, result.elements<Element>());
  return result;
}

HostTensor evaluateScan(ScanOp op, const HostTensor &x) {
  return withComputeType(x.dtype, [&]<typename Element>(Element) {
    if constexpr (std::is_floating_point_v<Element>)
      return scanInOrder<Element>(op, x.toDoubles());
    else
      return scanInOrder<Element>(op, x.toIntegers());
  });
}

/// Evaluates an op through the simpler ops that define it, which are built apart from the graph.
std::optional<HostTensor> evaluateComposite(Operation *op, ArrayRef<HostTensor> operands) {
  Block block;
  OpBuilder builder(op->getContext());
  builder.setInsertionPointToEnd(&block);
  TensorBuilder b(builder, op->getLoc());
  DenseMap<Value, HostTensor> values;
  Operation *copy = builder.clone(*op);
  for (auto [use, tensor] : llvm::zip(copy->getOpOperands(), operands)) {
    use.set(block.addArgument(use.get().getType(), op->getLoc()));
    values.try_emplace(use.get(), tensor);
  }
  auto reduce = dyn_cast<ReduceOp>(copy);
  Value result = reduce ? reduceByHalves(b, reduce) : cast<Decomposable>(copy).decompose(b);
  for (Operation &step : llvm::drop_begin(block)) {
    auto inputs = llvm::map_to_vector(step.getOperands(), [&](Value x) { return values.at(x); });
    std::optional<HostTensor> tensor = evaluateOp(&step, inputs);
    if (!tensor)
      return std::nullopt;
    values.try_emplace(step.getResult(0), *tensor);
  }
  return values.at(result);
}

} // namespace

std::optional<HostTensor> evaluateOp(Operation *op, ArrayRef<HostTensor> operands) {
  if (auto constant = dyn_cast<ConstantOp>(op))
    return HostTensor::of(constant.getValue());
  if (!isa<ShapeRule>(op) || op->getNumResults() != 1 || isOpen(op->getResult(0)) ||
      isa<RangeOp>(op) || bytesOf(op->getResult(0)) > largestResultBytes)
    return std::nullopt;
  Value result = op->getResult(0);
  if (countOf(result) == 0)
    return HostTensor::allocate(dtypeOf(result), shapeOf(result));
  if (isView(op)) {
    if (auto slice = dyn_cast<SliceOp>(op); slice && !slice.getStart().isFixed())
      return std::nullopt;
    HostTensor source = operands.front();
    if (!applyView(op, source.layout))
      source = source.contiguous();
    return source.view(*applyView(op, source.layout));
  }
  if (auto elementwise = dyn_cast<Elementwise>(op))
    return evaluateFormula(elementwise, operands);
  if (auto concat = dyn_cast<ConcatOp>(op))
    return evaluateConcat(concat, operands);
  if (auto gather = dyn_cast<GatherOp>(op))
    return evaluateGather(gather, operands);
  if (auto scan = dyn_cast<ScanOp>(op))
    return evaluateScan(scan, operands.front());
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return evaluateScatter(scatter, operands);
  if (auto sort = dyn_cast<SortOp>(op); sort && !isOpen(sort.getInput()))
    return evaluateSort(sort, operands.front());
  if (isa<Decomposable, ReduceOp>(op))
    return evaluateComposite(op, operands);
  return std::nullopt;
}

std::optional<HostTensor> Evaluator::evaluate(Value value) {
  // A first walk finds whether an input is needed, so that no weight is computed in vain. It has
  // its own stack, because graphs are deep.
  SmallVector<Value> path{value}, order;
  DenseSet<Value> seen;
  while (!path.empty()) {
    Operation *op = path.back().getDefiningOp();
    auto entry = known.find(path.back());
    if (entry == known.end() ? !isa_and_nonnull<ShapeRule, ConstantOp>(op) : !entry->second) {
      for (Value dependent : path)
        known[dependent] = std::nullopt;
      return std::nullopt;
    }
    if (entry == known.end()) {
      auto next = llvm::find_if(op->getOperands(), [&](Value x) { return !seen.contains(x); });
      if (next != op->getOperands().end()) {
        path.push_back(*next);
        continue;
      }
      order.push_back(path.back());
    }
    seen.insert(path.pop_back_val());
  }

  for (Value result : order) {
    Operation *op = result.getDefiningOp();
    auto operands = llvm::map_to_vector(op->getOperands(), [&](Value x) { return *known[x]; });
    if (!(known[result] = evaluateOp(op, operands)))
      return known[value] = std::nullopt;
  }
  return known[value];
}

} // namespace tcc
