#include "dialect/Builder.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/ReduceOps.h"

using namespace mlir;

namespace tcc {
namespace {

Value scanFromEnd(TensorBuilder &b, Reduction kind, Value x, int64_t dim) {
  return b.flip(b.create<ScanOp>(b.flip(x, dim), kind, dim), dim);
}

/// Before the first zero, a factor is divided out. That zero has a slope of its own, and what
/// follows it has none.
Value runningProductGradient(TensorBuilder &b, Value x, Value g, int64_t dim) {
  Value isZero = b.compare(Comparison::Eq, x, b.scalar(x, 0));
  Value zeros = b.create<ScanOp>(b.cast(isZero, DType::I64), Reduction::Sum, dim);
  Value isFirst = b.create<AndOp>(isZero, b.compare(Comparison::Eq, zeros, b.scalar(zeros, 1)));
  auto slopes = [&](Value factors) {
    Value products = b.create<ScanOp>(factors, Reduction::Product, dim);
    return scanFromEnd(b, Reduction::Sum, b.mul(g, products), dim);
  };
  Value before = b.div(slopes(x), x), atFirst = slopes(b.where(isFirst, b.scalar(x, 1), x));
  Value rest = b.where(isFirst, atFirst, b.scalar(x, 0));
  return b.where(b.compare(Comparison::Eq, zeros, b.scalar(zeros, 0)), before, rest);
}

/// A value that equals the record gets the gradients from its position up to the next such value.
Value runningExtremeGradient(TensorBuilder &b, Value x, Value y, Value g, int64_t dim) {
  int64_t rank = rankOf(x);
  Extent extent = extentOf(x, dim);
  Value holds = b.create<OrOp>(b.compare(Comparison::Eq, x, y), b.isNan(x));
  Value position = b.iota(extent, dim, rank), end = b.extent(extent);
  Shape low(rank, 0), high(rank, 0), dims = identityPermutation(rank);
  high[dim] = 1;
  Value holders = b.pad(b.where(holds, position, end), end, low, high);
  Value next = b.slice(scanFromEnd(b, Reduction::Min, holders, dim), dim, 1, extent);
  Value wide = b.cast(g, DType::F64);
  Value totals = scanFromEnd(b, Reduction::Sum, b.pad(wide, b.scalar(wide, 0), low, high), dim);
  dims[dim] = -1;
  Value beyond = b.gather(totals, next, dims, sizesOf(x));
  Value share = b.cast(b.sub(b.slice(totals, dim, 0, extent), beyond), dtypeOf(x));
  return b.where(holds, share, b.scalar(x, 0));
}

} // namespace

Value ScanOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  if (getKind() == Reduction::Sum)
    return scanFromEnd(b, Reduction::Sum, g, getDim());
  if (getKind() == Reduction::Product)
    return runningProductGradient(b, getInput(), g, getDim());
  return runningExtremeGradient(b, getInput(), *this, g, getDim());
}

Value ReduceOp::gradient(TensorBuilder &b, unsigned operand, Value g) {
  Value x = getInput(), zero = b.scalar(x, 0);
  auto count = [&](Value holds) {
    return b.reduce(Reduction::Sum, b.cast(holds, dtypeOf(x)), getDims());
  };
  if (getKind() == Reduction::Sum)
    return b.broadcast(b.cast(g, dtypeOf(x)), sizesOf(x));
  if (getKind() == Reduction::Product) {
    // The product of the others: a single zero has one, and two leave none.
    Value isZero = b.compare(Comparison::Eq, x, zero), nonzero = b.where(isZero, b.scalar(x, 1), x);
    Value others = b.div(b.reduce(Reduction::Product, nonzero, getDims()), nonzero);
    Value survives = b.compare(Comparison::Eq, count(isZero), b.cast(isZero, dtypeOf(x)));
    return b.where(survives, b.mul(g, others), zero);
  }
  Value wins = b.create<OrOp>(b.compare(Comparison::Eq, x, *this), b.isNan(x));
  return b.where(wins, b.div(g, count(wins)), zero);
}

} // namespace tcc
