#include "compiler/lowering/Loops.h"

#include "dialect/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tcc {

SmallVector<Run> findRuns(int64_t count, function_ref<Sizes(int64_t)> signature) {
  SmallVector<Run> runs;
  Sizes previous;
  for (int64_t i = 0; i < count; ++i) {
    Sizes current = signature(i);
    if (i == 0 || current != previous)
      runs.push_back({i, 0});
    ++runs.back().count;
    previous = current;
  }
  return runs;
}

SmallVector<Run> EvenSplit::runs() const {
  int64_t larger = total % parts;
  if (larger == 0)
    return {{0, parts}};
  return {{0, larger}, {larger, parts - larger}};
}

Scalar LoopBuilder::index(Extent value) {
  if (value.isFixed())
    return scalar(arith::ConstantIndexOp::create(builder, location, value.fixed()));
  return scalar(IndexOp::create(builder, location, builder.getIndexType(), value));
}

Scalar LoopBuilder::toInteger(Scalar index) {
  return scalar(arith::IndexCastOp::create(builder, location, builder.getI64Type(), index));
}

Scalar LoopBuilder::toIndex(Scalar integer) {
  return scalar(arith::IndexCastOp::create(builder, location, builder.getIndexType(), integer));
}

Extent LoopBuilder::bind(Scalar value, int64_t typical, int64_t most) {
  Extent symbol(localSymbol(localSymbols++, typical, most));
  if (!symbol.isFixed())
    BindOp::create(builder, location, value, symbol);
  return symbol;
}

Scalar LoopBuilder::startOfPart(Extent total, Extent parts, Scalar part) {
  Scalar base = part * index(floorDiv(total, parts));
  Extent rest = floorMod(total, parts);
  return rest == 0 ? base : base + part.apply<arith::MinUIOp>(index(rest));
}

Value LoopBuilder::addScaled(Value base, Value term, Extent scale) {
  if (!term || scale == 0)
    return base;
  Scalar scaled = scale == 1 ? scalar(term) : scalar(term) * index(scale);
  return base ? scalar(base) + scaled : scaled;
}

SmallVector<Scalar> LoopBuilder::delinearize(Scalar flat, const Sizes &extents) {
  SmallVector<Scalar> digits(extents.size(), flat);
  for (int64_t dim = static_cast<int64_t>(extents.size()) - 1; dim >= 0; --dim) {
    if (extents[dim] == 1) {
      digits[dim] = index(0);
    } else if (extents.takeFront(dim).count() == 1) {
      digits[dim] = flat;
    } else {
      digits[dim] = flat.apply<arith::RemUIOp>(index(extents[dim]));
      flat = flat.apply<arith::DivUIOp>(index(extents[dim]));
    }
  }
  return digits;
}

Value LoopBuilder::scratchBuffer(Extent count, Type elementType) {
  auto buffer = ScratchOp::create(
      builder, location, MemRefType::get(std::max<int64_t>(count.typical(), 0), elementType),
      Attribute(), Attribute());
  if (!count.isFixed())
    buffer.setCount(count);
  return buffer;
}

void LoopBuilder::forEach(Scalar begin, Scalar end, function_ref<void(Scalar)> body) {
  fold(begin, end, 1, {}, [&](Scalar i, ValueRange) {
    body(i);
    return Values();
  });
}

void LoopBuilder::forEach(Extent count, function_ref<void(Scalar)> body) {
  Scalar zero = index(0);
  if (count == 1)
    return body(zero);
  forEach(zero, index(count), body);
}

LoopBuilder::Values LoopBuilder::fold(Scalar begin, Scalar end, int64_t step, ValueRange initial,
                                      function_ref<Values(Scalar, ValueRange)> body) {
  auto loop =
      scf::ForOp::create(builder, location, begin, end, index(step), initial,
                         [&](OpBuilder &, Location, Value i, ValueRange carried) {
                           scf::YieldOp::create(builder, location, body(scalar(i), carried));
                         });
  return loop.getResults();
}

void LoopBuilder::forAll(Extent count, function_ref<void(Scalar)> body) {
  OpFoldResult bound =
      count.isFixed() ? OpFoldResult(builder.getIndexAttr(count.fixed())) : Value(index(count));
  auto loop = scf::ForallOp::create(builder, location, bound, ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  body(scalar(loop.getInductionVar(0)));
}

void LoopBuilder::forAllPositions(const Sizes &space, int64_t elements,
                                  function_ref<void(ArrayRef<Scalar>)> body) {
  constexpr int64_t elementsPerTask = 1 << 13;
  Extent count = space.count(), tasks = ceilDiv(count, ceilDiv(elementsPerTask, elements));
  forAll(tasks, [&](Scalar task) {
    Scalar first = startOfPart(count, tasks, task);
    forEach(first, startOfPart(count, tasks, task + 1),
            [&](Scalar position) { body(delinearize(position, space)); });
  });
}

void LoopBuilder::dispatch(Scalar position, ArrayRef<Run> runs, function_ref<void(Run)> body) {
  if (runs.size() == 1)
    return body(runs.front());
  size_t half = runs.size() / 2;
  branch(
      position < index(runs[half].first), [&] { dispatch(position, runs.take_front(half), body); },
      [&] { dispatch(position, runs.drop_front(half), body); });
}

void LoopBuilder::branch(Scalar condition, function_ref<void()> ifTrue,
                         function_ref<void()> ifFalse) {
  auto op = scf::IfOp::create(builder, location, condition, /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(op.thenBlock());
  ifTrue();
  builder.setInsertionPointToStart(op.elseBlock());
  if (ifFalse)
    ifFalse();
}

} // namespace tcc
