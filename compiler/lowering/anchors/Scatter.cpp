#include "compiler/lowering/AnchorLowerings.h"
#include "dialect/IrregularOps.h"

using namespace mlir;

namespace tcc {
namespace {

/// Two tasks never write to one cache line.
constexpr int64_t narrowestBlock = 64;
constexpr int64_t updatesPerTask = 1 << 15;

/// The result holds the input already. Each of its elements belongs to one task, which takes the
/// updates in order, so that the threads change no sum.
class ScatterLowering {
public:
  ScatterLowering(LinalgBuilder &b, BoundRegion &region)
      : b(b), op(region.anchor<ScatterOp>()), result(region.result),
        indices(region.viewOf(op.getIndices())), updates(region.viewOf(op.getUpdates())) {
    Shape order, inner, row;
    for (int64_t dim = 0; dim < rankOf(op); ++dim)
      if (dim != op.getDim())
        (indices.shape()[dim] == 1 ? row : dim < op.getDim() ? order : inner).push_back(dim);
    outerRank = std::ssize(order);
    order.push_back(op.getDim());
    order.append(inner);
    indexedRank = std::ssize(order);
    order.append(row);
    indices = indices.broadcastTo(updates.shape());
    for (View *view : {&result, &indices, &updates})
      *view = view->transposed(order);
  }

  void build() {
    const Sizes shape = updates.shape();
    Sizes grid = shape.takeFront(outerRank);
    int64_t each = std::max<int64_t>(shape.dropFront(outerRank).count().typical(), 1);
    // One dimension of the rows is cut into blocks, if there is enough to share.
    int64_t cut = -1, width = 0;
    for (int64_t dim = indexedRank; dim < std::ssize(shape); ++dim)
      if (shape[dim].isFixed() &&
          shape[dim].fixed() > std::max(narrowestBlock, cut < 0 ? 0 : shape[cut].fixed()))
        cut = dim;
    if (cut >= 0 && each > 2 * updatesPerTask) {
      width = roundUp(ceilDiv(shape[cut].fixed(), std::min<int64_t>(each / updatesPerTask, 16)),
                      narrowestBlock);
      grid.push_back(ceilDiv(shape[cut], width));
    }
    b.forAllPositions(grid, width ? updatesPerTask : each, [&](ArrayRef<Scalar> position) {
      if (width) {
        Scalar start = position.consume_back() * width;
        Extent size =
            shape[cut].fixed() % width == 0
                ? Extent(width)
                : b.bind(minimum(b.index(shape[cut]) - start, b.index(width)), width, width);
        for (View *view : {&result, &updates})
          *view = b.shifted(*view, cut, start).sliced(cut, 0, size);
      }
      SmallVector<Scalar> outer(position);
      walk(outer);
    });
  }

private:
  void walk(SmallVector<Scalar> &position) {
    if (std::ssize(position) == indexedRank)
      return put(position);
    b.forEach(updates.shape()[position.size()], [&](Scalar i) {
      position.push_back(i);
      walk(position);
      position.pop_back();
    });
  }

  void put(SmallVector<Scalar> position) {
    View from = b.at(updates, position);
    Scalar index = position[outerRank] = b.toIndex(b.load(b.at(indices, position)));
    b.branch((index >= b.index(0)) & (index < b.index(result.shape()[outerRank])), [&] {
      View to = b.at(result, position);
      if (to.shape().count() == 1)
        return b.store(
            op.getKind() ? combine(*op.getKind(), b.load(to), b.load(from)) : b.load(from), to);
      if (!op.getKind())
        return b.map(from, to, [](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars(x); });
      b.map({to, from}, to, [&](ArrayRef<Scalar> x) {
        return LinalgBuilder::Scalars{combine(*op.getKind(), x[0], x[1])};
      });
    });
  }

  LinalgBuilder &b;
  ScatterOp op;
  /// Their dimensions are those with an index of their own, around the scattered one, and then
  /// those of a row, which shares an index.
  View result, indices, updates;
  int64_t outerRank, indexedRank;
};

} // namespace

void addScatterLowerings(AnchorLowerings &lowerings) {
  lowerings.add<ScatterOp>(
      [](LinalgBuilder &b, BoundRegion &region) { ScatterLowering(b, region).build(); });
}

} // namespace tcc
