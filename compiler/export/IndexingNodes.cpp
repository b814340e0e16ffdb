#include "compiler/export/GraphWriter.h"
#include "compiler/export/Preparation.h"
#include "dialect/IrregularOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc::onnx {
namespace {

Id slice(GraphWriter &w, const Id &x, int64_t dim, Extent start, Extent size, int64_t step = 1) {
  return w.node("Slice", {x, w.extents(start), w.extents(start + size * step), w.integers(dim),
                          w.integers(step)});
}

Id writeReshape(GraphWriter &w, ReshapeOp op) {
  return w.reshape(w.of(op.getInput()), sizesOf(op));
}

Id writeTranspose(GraphWriter &w, TransposeOp op) {
  return w.node("Transpose", w.of(op.getInput()), {{"perm", Shape(op.getPermutation())}});
}

Id writeSlice(GraphWriter &w, SliceOp op) {
  return slice(w, w.of(op.getInput()), op.getDim(), op.getStart(), op.getSize(), op.getStep());
}

Id writeBroadcast(GraphWriter &w, BroadcastOp op) {
  DType dtype = dtypeOf(op), wide = dtype == DType::BF16 ? DType::F32 : dtype;
  return w.cast(w.expand(w.as(op.getInput(), wide), sizesOf(op)), wide, dtype);
}

Id writeConcat(GraphWriter &w, ConcatOp op) {
  return w.node("Concat", llvm::map_to_vector(op.getInputs(), [&](Value x) { return w.of(x); }),
                {{"axis", op.getDim()}});
}

Id writePad(GraphWriter &w, PadOp op) {
  return w.node("Pad", {w.of(op.getInput()), w.extents(op.getLow().followedBy(op.getHigh())),
                        w.of(op.getValue())});
}

Id writeGather(GraphWriter &w, GatherOp op) {
  Take take = *asTake(op);
  Id last = w.extentAsScalar(larger(extentOf(op.getInput(), take.dim) - 1, 0));
  Id indices = w.node("Clip", {w.of(op.getIndices().front()), w.scalar(DType::I64, 0), last});
  return w.node("Gather", {w.of(op.getInput()), w.reshape(indices, take.indices)},
                {{"axis", take.dim}});
}

Id writeRange(GraphWriter &w, RangeOp op) {
  if (op.getSize() == 1)
    return w.extents(op.getStart());
  return w.node("Range", {w.extentAsScalar(op.getStart()),
                          w.extentAsScalar(op.getStart() + op.getSize()), w.scalar(DType::I64, 1)});
}

/// An index that is out of range goes to one more position, which is then cut off.
Id writeScatter(GraphWriter &w, ScatterOp op) {
  constexpr std::array kinds = {"add", "mul", "max", "min"};
  int64_t dim = op.getDim();
  Extent length = extentOf(op, dim);
  DType dtype = dtypeOf(op), wide = op.getKind() ? computedType(dtype) : dtype;
  Id given = w.of(op.getIndices()), end = w.extentAsScalar(length);
  Id fits = w.node("And", {w.node("GreaterOrEqual", {given, w.scalar(DType::I64, 0)}),
                           w.node("Less", {given, end})});
  Id indices = w.expand(w.node("Where", {fits, given, end}), sizesOf(op.getUpdates()));
  Id spare = w.cast(w.expand(w.scalar(DType::F32, 0), sizesOf(op).with(dim, 1)), DType::F32, wide);
  Id room = w.node("Concat", {w.as(op.getInput(), wide), spare}, {{"axis", dim}});
  std::string kind = op.getKind() ? kinds[static_cast<size_t>(*op.getKind())] : "none";
  Id result = w.node("ScatterElements", {room, indices, w.as(op.getUpdates(), wide)},
                     {{"axis", dim}, {"reduction", kind}});
  return w.cast(slice(w, result, dim, 0, length), wide, dtype);
}

Id writeSort(GraphWriter &w, SortOp op) {
  Id keys = w.as(op.getInput(), computedType(dtypeOf(op.getInput())));
  return w.nodeWithResults(2, "TopK", {keys, w.extents(op.getCount())},
                           {{"largest", int64_t{op.getDescending()}}})[1];
}

/// Scores that fall from box to box make NonMaxSuppression take them in order.
Id writeSuppress(GraphWriter &w, SuppressOp op) {
  Sizes shape = sizesOf(op), withClass = {shape[0], 1, shape[1]};
  Id boxes = w.node("Transpose", w.as(op.getCorners(), DType::F32), {{"perm", Shape{0, 2, 1}}});
  Id falling = w.node(
      "Range", {w.extentAsScalar(shape[1]), w.scalar(DType::I64, 0), w.scalar(DType::I64, -1)});
  Id zero = w.scalar(DType::F32, 0);
  Id scores =
      w.node("Where", {w.of(op.getEligible()), w.cast(falling, DType::I64, DType::F32), zero});
  Id kept =
      w.node("NonMaxSuppression", {boxes, w.reshape(scores, withClass), w.of(op.getLimit()),
                                   w.as(op.getThreshold(), DType::F32), w.scalar(DType::F32, 0.5)});
  Id ones = w.node("Expand", {w.scalar(DType::F32, 1), w.node("Shape", {kept}, {{"end", 1}})});
  Id marks = w.node("ScatterND", {w.expand(zero, withClass), kept, ones});
  return w.cast(w.reshape(marks, shape), DType::F32, DType::Bool);
}

} // namespace

void addIndexingNodes(NodeWriters &writers) {
  writers.add<ReshapeOp>(writeReshape);
  writers.add<TransposeOp>(writeTranspose);
  writers.add<SliceOp>(writeSlice);
  writers.add<BroadcastOp>(writeBroadcast);
  writers.add<ConcatOp>(writeConcat);
  writers.add<PadOp>(writePad);
  writers.add<GatherOp>(writeGather);
  writers.add<RangeOp>(writeRange);
  writers.add<ScatterOp>(writeScatter);
  writers.add<SortOp>(writeSort);
  writers.add<SuppressOp>(writeSuppress);
}

} // namespace tcc::onnx
