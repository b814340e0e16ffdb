#include "compiler/lowering/Loops.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tcc {

SmallVector<Run> findRuns(int64_t count, function_ref<Shape(int64_t)> signature) {
  SmallVector<Run> runs;
  Shape previous;
  for (int64_t i = 0; i < count; ++i) {
    Shape current = signature(i);
    if (i == 0 || current != previous)
      runs.push_back({i, 0});
    ++runs.back().count;
    previous = current;
  }
  return runs;
}

Scalar EvenSplit::start(Scalar part) const {
  Scalar base = part * part.integer(total / parts);
  return total % parts == 0 ? base : base + part.apply<arith::MinUIOp>(part.integer(total % parts));
}

SmallVector<Run> EvenSplit::runs() const {
  int64_t larger = total % parts;
  if (larger == 0)
    return {{0, parts}};
  return {{0, larger}, {larger, parts - larger}};
}

Scalar LoopBuilder::index(int64_t value) {
  return scalar(arith::ConstantIndexOp::create(builder, location, value));
}

Value LoopBuilder::addScaled(Value base, Value term, int64_t scale) {
  if (!term || scale == 0)
    return base;
  Scalar scaled = scale == 1 ? scalar(term) : scalar(term) * index(scale);
  return base ? scalar(base) + scaled : scaled;
}

SmallVector<Scalar> LoopBuilder::delinearize(Scalar flat, Dims extents) {
  SmallVector<Scalar> digits(extents.size(), flat);
  for (int64_t dim = static_cast<int64_t>(extents.size()) - 1; dim >= 0; --dim) {
    if (extents[dim] == 1) {
      digits[dim] = index(0);
    } else if (product(extents.take_front(dim)) == 1) {
      digits[dim] = flat;
    } else {
      digits[dim] = flat.apply<arith::RemUIOp>(index(extents[dim]));
      flat = flat.apply<arith::DivUIOp>(index(extents[dim]));
    }
  }
  return digits;
}

Value LoopBuilder::scratchBuffer(int64_t count, Type elementType) {
  return memref::AllocaOp::create(builder, location, MemRefType::get(count, elementType));
}

void LoopBuilder::forEach(Scalar begin, Scalar end, function_ref<void(Scalar)> body) {
  fold(begin, end, 1, {}, [&](Scalar i, ValueRange) {
    body(i);
    return Values();
  });
}

void LoopBuilder::forEach(int64_t count, function_ref<void(Scalar)> body) {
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

void LoopBuilder::forAll(int64_t count, function_ref<void(Scalar)> body) {
  OpFoldResult bound = builder.getIndexAttr(count);
  auto loop = scf::ForallOp::create(builder, location, bound, ValueRange(), std::nullopt);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(loop.getBody());
  body(scalar(loop.getInductionVar(0)));
}

void LoopBuilder::dispatch(Scalar position, ArrayRef<Run> runs, function_ref<void(Run)> body) {
  if (runs.size() == 1)
    return body(runs.front());
  size_t half = runs.size() / 2;
  auto branch = scf::IfOp::create(builder, location, position < index(runs[half].first),
                                  /*withElseRegion=*/true);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(branch.thenBlock());
  dispatch(position, runs.take_front(half), body);
  builder.setInsertionPointToStart(branch.elseBlock());
  dispatch(position, runs.drop_front(half), body);
}

} // namespace tcc
