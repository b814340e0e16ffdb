#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/IrregularOps.h"

using namespace mlir;

namespace tcc {
namespace {

using Scalars = LinalgBuilder::Scalars;

/// A box is its four coordinates, and its area.
Scalar overlapOf(ArrayRef<Scalar> a, ArrayRef<Scalar> b) {
  // A NaN gives a NaN area anyway, so these need not keep it.
  auto least = [](Scalar x, Scalar y) { return select(x < y, x, y); };
  auto most = [](Scalar x, Scalar y) { return select(x > y, x, y); };
  auto side = [&](int axis) {
    return most(least(a[axis + 2], b[axis + 2]) - most(a[axis], b[axis]), a[0].constant(0));
  };
  Scalar shared = side(0) * side(1);
  return shared / (a[4] + b[4] - shared);
}

/// Each box that is kept strikes out the later ones, a vector at a time.
void suppressGroup(LinalgBuilder &b, BoundRegion &region, Scalar group) {
  auto op = region.anchor<SuppressOp>();
  View result = b.at(region.result, group), corners = b.at(region.viewOf(op.getCorners()), group);
  Extent count = result.shape().front();
  SmallVector<View> given, boxes;
  for (int64_t part = 0; part < 5; ++part) {
    given.push_back(part < 4 ? corners.sliced(0, part, 1).reshaped(count)
                             : b.at(region.viewOf(op.getEligible()), group));
    boxes.push_back(b.scratch(OpenLayout::rowMajor(count), corners.elementType()));
  }
  View alive = boxes.emplace_back(b.scratch(OpenLayout::rowMajor(count), b.builder.getI32Type()));
  b.map(given, boxes, [](ArrayRef<Scalar> x) {
    return Scalars{x[0], x[1], x[2], x[3], (x[2] - x[0]) * (x[3] - x[1]), x[4].zeroExtend(32)};
  });

  Scalar limit = b.loadIndex(region.viewOf(op.getLimit()), count), zero = b.index(0);
  b.fold(zero, b.index(count), 1, Value(zero), [&](Scalar i, ValueRange carried) {
    Scalar kept = b.scalar(carried[0]), keeps = (b.load(b.at(alive, i)) > 0) & (kept < limit);
    b.store(keeps.zeroExtend(8), b.at(result, i));
    b.branch(keeps, [&] {
      Extent rest = b.bind(b.index(count) - i - 1, count.typical() / 2, count.most());
      SmallVector<View> inputs;
      for (const View &part : boxes)
        inputs.push_back(b.shifted(part, 0, i + 1).sliced(0, 0, rest));
      View later = inputs.back();
      for (const View &part : ArrayRef(boxes).drop_back())
        inputs.push_back(b.at(part, i));
      inputs.push_back(region.viewOf(op.getThreshold()));
      b.map(inputs, later, [](ArrayRef<Scalar> x) {
        return Scalars{
            select(overlapOf(x.slice(6, 5), x.take_front(5)) > x.back(), x[5].integer(0), x[5])};
      });
    });
    return LoopBuilder::Values{kept + b.toIndex(keeps.zeroExtend(32))};
  });
}

void lowerSuppress(LinalgBuilder &b, BoundRegion &region) {
  b.forAll(region.result.shape().front(), [&](Scalar group) { suppressGroup(b, region, group); });
}

} // namespace

void addSuppressLowerings(AnchorLowerings &lowerings) { lowerings.add<SuppressOp>(lowerSuppress); }

} // namespace tcc
