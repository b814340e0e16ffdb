#include "compiler/import/compose/Statistics.h"
#include "compiler/import/onnx/DataAxes.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/ReduceOps.h"

namespace tcc::onnx {
namespace {

/// Keeps the reduced dimensions, of which there may be none.
using Reducer = std::function<Value(Expr x, Dims dims)>;

Value combine(Reduction kind, Expr x, Dims dims) { return x.builder().reduce(kind, x, dims); }
Expr sum(Expr x, Dims dims) { return x.like(combine(Reduction::Sum, x, dims)); }

Value mean(Expr x, Dims dims) {
  if (isFloat(x.dtype()))
    return x.builder().mean(x, dims);
  return sum(x, dims) / sizesOf(x).permuted(dims).count();
}

/// Lets a formula for floats take integers, and truncates its result.
Reducer inFloats(const Reducer &reducer) {
  return [reducer](Expr x, Dims dims) {
    Value result = reducer(isFloat(x.dtype()) ? x : x.cast(DType::F64), dims);
    return x.builder().cast(result, x.dtype());
  };
}

void addReduction(OpTable &ops, const char *name, const Reducer &reducer, int64_t axesSince = 18) {
  ops.add(
      name, withAxesFromData(1, [reducer, axesSince](Node &node) {
        Expr x = node.expr(0);
        Shape dims = wrapAxes(node.movedInts("axes", 1, axesSince).value_or(Shape()), rankOf(x));
        if (!node.flag("noop_with_empty_axes") && dims.empty())
          dims = identityPermutation(rankOf(x));
        llvm::sort(dims);
        Value result = reducer(x, dims);
        // The extremes of nothing are those of the type, which narrowing would wrap.
        if (DType own = dtypeOf(node.stored(0)); isEmpty(x) && isInteger(own) && own != x.dtype())
          result = compose::clamp(x.like(result), lowestValue(own), highestValue(own));
        return node.flag("keepdims", true) ? result : node.g.squeeze(result, dims);
      }));
}

Value argReduce(Node &node, Reduction kind) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), 0);
  bool last = node.flag("select_last_index");
  Value position = g.create<ArgReduceOp>(last ? g.flip(x, dim) : x, kind, dim);
  if (last)
    position = g.sub(g.extent(extentOf(x, dim) - 1), position);
  return node.flag("keepdims", true) ? position : g.squeeze(position, dim);
}

Value scan(Node &node, Reduction kind) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  int64_t dim = wrapAxis(node.knownInt(1, "the axis"), rankOf(x));
  bool reverse = node.flag("reverse");
  x = g.create<ScanOp>(reverse ? g.flip(x, dim) : x, kind, dim);
  if (node.flag("exclusive") && !isEmpty(x)) {
    Shape low(rankOf(x), 0), high = low;
    low[dim] = 1;
    high[dim] = -1;
    x = g.pad(x, g.scalar(x, kind == Reduction::Product), low, high);
  }
  return reverse ? g.flip(x, dim) : x;
}

} // namespace

void addReduceOps(OpTable &ops) {
  addReduction(ops, "ReduceSum", sum, 13);
  addReduction(ops, "ReduceProd", std::bind_front(combine, Reduction::Product));
  addReduction(ops, "ReduceMax", std::bind_front(combine, Reduction::Max));
  addReduction(ops, "ReduceMin", std::bind_front(combine, Reduction::Min));
  addReduction(ops, "ReduceMean", mean);
  addReduction(ops, "ReduceL1", [](Expr x, Dims dims) { return sum(x.apply<AbsOp>(), dims); });
  addReduction(ops, "ReduceSumSquare", [](Expr x, Dims dims) { return sum(x * x, dims); });
  addReduction(ops, "ReduceL2",
               inFloats([](Expr x, Dims dims) { return sum(x * x, dims).apply<SqrtOp>(); }));
  addReduction(ops, "ReduceLogSum",
               inFloats([](Expr x, Dims dims) { return sum(x, dims).apply<LogOp>(); }));
  addReduction(ops, "ReduceLogSumExp", inFloats([](Expr x, Dims dims) {
                 return compose::logSumExp(x.builder(), x, dims);
               }));
  ops.add("ArgMax", [](Node &node) { return argReduce(node, Reduction::Max); });
  ops.add("ArgMin", [](Node &node) { return argReduce(node, Reduction::Min); });
  ops.add("CumSum", withAxesFromData(1, [](Node &node) { return scan(node, Reduction::Sum); }));
  ops.add("CumProd",
          withAxesFromData(1, [](Node &node) { return scan(node, Reduction::Product); }));
}

} // namespace tcc::onnx
