#include "compiler/import/compose/Indexing.h"
#include "compiler/import/onnx/DataAxes.h"
#include "compiler/import/onnx/OpTable.h"
#include "dialect/ShapeOps.h"

namespace tcc::onnx {
namespace {

Value shapeOfInput(Node &node) {
  Sizes shape = sizesOf(node.stored(0));
  int64_t rank = shape.size();
  auto bound = [&](Name name, int64_t otherwise) {
    int64_t position = node.integer(name, otherwise);
    return std::clamp<int64_t>(position < 0 ? position + rank : position, 0, rank);
  };
  int64_t start = bound("start", 0), count = std::max<int64_t>(bound("end", rank) - start, 0);
  return node.g.extents(shape.dropFront(start).takeFront(count));
}

/// For a shape of which nothing is known, so that any entry may be 0 or -1.
Value reshapeByData(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  Expr wanted(g, node.inputOfRank(1, 1, 1));
  int64_t rank = countOf(wanted);
  Extent count = sizesOf(x).count();
  if (!node.flag("allowzero"))
    wanted = wanted.equals(0).select(
        g.extents(sizesOf(x).followedBy(Sizes::repeat(rank, 0)).takeFront(rank)), wanted);
  Expr known(g, g.reduce(Reduction::Product, wanted.apply<AbsOp>(), 0));
  wanted = wanted.equals(-1).select(known.like(count) / known.apply<MaximumOp>(1), wanted);
  Sizes shape;
  for (int64_t dim = 0; dim < rank; ++dim) {
    Extent typical = dim + 1 == rank   ? sizesOf(x).dropFront(std::min(dim, rankOf(x))).count()
                     : dim < rankOf(x) ? extentOf(x, dim)
                                       : 1;
    shape.push_back(g.measure(g.slice(wanted, 0, dim, 1), maxElements, typical));
  }
  return g.reshape(x, shape);
}

Value reshape(Node &node) {
  if (node.isFromData(1) && !node.input(1).getDefiningOp<ConcatOp>())
    return reshapeByData(node);
  Value x = node.input(0);
  const Sizes wanted = node.sizes(1, "the shape");
  Sizes shape = wanted;
  auto requireFit = [&](bool fits) {
    if (!fits)
      throw Error("a tensor of " + sizesOf(x).format() + " cannot be reshaped to " +
                  wanted.format() + "; if you gave --input-shape, the model may have been " +
                  "exported for one shape only");
  };
  bool zeroCopies = !node.flag("allowzero");
  std::optional<size_t> inferred;
  for (auto [dim, extent] : llvm::enumerate(shape)) {
    if (extent == 0 && zeroCopies) {
      requireFit(dim < rankOf(x));
      extent = extentOf(x, dim);
    } else if (!extent.isFixed() && zeroCopies && dim < rankOf(x) && extent != extentOf(x, dim)) {
      // At zero it would mean the input's extent.
      requireFit(assumeAtMost(smaller(extentOf(x, dim), 1), extent));
    } else if (extent == -1 && !inferred) {
      inferred = dim;
      extent = 1;
    }
  }
  checkShape(shape);
  if (inferred) {
    std::optional<Sizes> complete = compose::inferExtent(shape, *inferred, sizesOf(x).count());
    requireFit(complete.has_value());
    shape = *complete;
  }
  requireFit(assumeEqual(shape.count(), sizesOf(x).count()));
  return node.g.reshape(x, shape);
}

Value flatten(Node &node) {
  Value x = node.input(0);
  int64_t axis = node.integer("axis", 1);
  if (axis != rankOf(x))
    axis = wrapAxis(axis, rankOf(x));
  Sizes shape = sizesOf(x);
  return node.g.reshape(x, {shape.takeFront(axis).count(), shape.dropFront(axis).count()});
}

Value squeeze(Node &node) {
  Value x = node.input(0);
  Shape dims = wrapAxes(node.movedInts("axes", 1, 13).value_or(Shape()), rankOf(x));
  Sizes shape;
  for (auto [dim, extent] : llvm::enumerate(sizesOf(x))) {
    if (dims.empty() ? !decideEqual(extent, 1) : !llvm::is_contained(dims, dim))
      shape.push_back(extent);
    else
      require(assumeEqual(extent, 1), "axis " + llvm::Twine(dim) + " of " + sizesOf(x).format() +
                                          " cannot be squeezed, as its extent is not one");
  }
  return node.g.reshape(x, shape);
}

Value unsqueeze(Node &node) {
  Value x = node.input(0);
  std::optional<Shape> axes = node.movedInts("axes", 1, 13);
  require(axes.has_value(), "the axes are missing");
  require(axes->size() <= maxRank, "there are too many axes");
  Shape dims = wrapAxes(*axes, rankOf(x) + axes->size());
  Sizes shape = sizesOf(x);
  llvm::sort(dims);
  for (int64_t dim : dims)
    shape.insert(shape.begin() + dim, 1);
  return node.g.reshape(x, shape);
}

Value transpose(Node &node) {
  Value x = node.input(0);
  Shape permutation = node.ints("perm", Shape(llvm::reverse(identityPermutation(rankOf(x)))));
  requireLength("perm", permutation.size(), rankOf(x));
  return node.g.transpose(x, wrapAxes(permutation, rankOf(x)));
}

Value expandByData(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0), wanted = node.inputOfRank(1, 1, 1);
  int64_t count = countOf(wanted);
  Sizes shape = Sizes::repeat(std::max<int64_t>(count - rankOf(x), 0), 1).followedBy(sizesOf(x));
  for (auto [i, extent] : llvm::enumerate(llvm::MutableArrayRef<Extent>(shape).take_back(count))) {
    Expr given(g, g.slice(wanted, 0, i, 1));
    if (extent == 1)
      extent = g.measure(given, maxElements, 8);
    else
      g.checkAtRunTime(given.differs(1) & given.differs(extent),
                       "a tensor cannot be expanded to the given shape");
  }
  return g.broadcast(x, shape);
}

Value expand(Node &node) {
  Value x = node.input(0);
  if (node.isFromData(1))
    return expandByData(node);
  Sizes wanted = node.sizes(1, "the shape");
  checkShape(wanted);
  std::optional<Sizes> shape = broadcastSizes(sizesOf(x), wanted);
  require(shape.has_value(),
          "a tensor of " + sizesOf(x).format() + " cannot be expanded to " + wanted.format());
  return node.g.broadcast(x, *shape);
}

Value tile(Node &node) {
  Sizes repeats = node.sizes(1, "the number of repeats");
  requireLength("repeats", repeats.size(), rankOf(node.input(0)));
  checkShape(repeats);
  return compose::tile(node.g, node.input(0), repeats);
}

struct Blocks {
  int64_t size;
  /// Whether the channels are laid out as [depth, row, column], not [row, column, depth].
  bool depthFirst;

  explicit Blocks(Node &node)
      : size(node.integer("blocksize")), depthFirst(node.choose("mode", {"DCR", "CRD"})) {
    require(size > 0 && size <= INT16_MAX, "the block size is out of range");
  }
};

Value depthToSpace(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 4, 4);
  auto [size, depthFirst] = Blocks(node);
  Sizes in = sizesOf(x);
  require(in[1].fixed() % (size * size) == 0, "the channels do not fill whole blocks");
  int64_t depth = in[1].fixed() / (size * size);
  x = depthFirst
          ? g.transpose(g.reshape(x, {in[0], depth, size, size, in[2], in[3]}), {0, 1, 4, 2, 5, 3})
          : g.transpose(g.reshape(x, {in[0], size, size, depth, in[2], in[3]}), {0, 3, 4, 1, 5, 2});
  return g.reshape(x, {in[0], depth, in[2] * size, in[3] * size});
}

Value spaceToDepth(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.inputOfRank(0, 4, 4);
  auto [size, depthFirst] = Blocks(node);
  Sizes in = sizesOf(x);
  Extent rows = floorDiv(in[2], size), columns = floorDiv(in[3], size);
  require(assumeEqual(in.takeBack(2), Sizes{rows * size, columns * size}),
          "the image does not consist of whole blocks");
  x = g.reshape(x, {in[0], in[1], rows, size, columns, size});
  x = depthFirst ? g.transpose(x, {0, 1, 3, 5, 2, 4}) : g.transpose(x, {0, 3, 5, 1, 2, 4});
  return g.reshape(x, {in[0], in[1] * size * size, rows, columns});
}

} // namespace

void addShapeOps(OpTable &ops) {
  ops.add("Shape", shapeOfInput);
  ops.add("Size", [](Node &node) { return node.g.extent(sizesOf(node.stored(0)).count()); });
  ops.add("Reshape", reshape);
  ops.add("Flatten", flatten);
  ops.add("Squeeze", withAxesFromData(1, squeeze));
  ops.add("Unsqueeze", withAxesFromData(1, unsqueeze, /*inserted=*/true));
  ops.add("Transpose", transpose);
  ops.add("Expand", expand);
  ops.add("Tile", tile);
  ops.add("DepthToSpace", depthToSpace);
  ops.add("SpaceToDepth", spaceToDepth);
}

} // namespace tcc::onnx
