#include "compiler/import/onnx/ops/Slices.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/onnx/OpTable.h"
#include "extents/Text.h"

namespace tcc::onnx {
namespace {

/// Axes from the data may name any dimension, and the others are sliced whole.
Value sliceByData(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  int64_t rank = rankOf(x), count = countOf(node.inputOfRank(1, 1, 1));
  auto list = [&](size_t i, Value otherwise) {
    return Expr(g, node.has(i) ? g.reshape(node.input(i), count) : otherwise).cast(DType::I64);
  };
  Expr axes = list(3, g.iota(count)), steps = list(4, g.fullInt(count, DType::I64, 1));
  axes = Expr(g, compose::checkedIndices(g, axes, rank, /*fromEnd=*/true));
  std::optional<Sizes> known = g.tryEvaluateExtents(axes);
  for (int64_t dim = 0; dim < rank; ++dim) {
    if (known && !llvm::is_contained(*known, dim))
      continue;
    auto own = [&](Expr values, Extent otherwise) {
      if (known)
        return Expr(g, g.slice(values, 0, llvm::find(*known, dim) - known->begin(), 1));
      return Expr(g, g.reduce(Reduction::Sum, axes.equals(dim).select(values - otherwise, 0), 0)) +
             otherwise;
    };
    Extent extent = extentOf(x, dim);
    Expr step = own(steps, 1), start = own(list(1, {}), 0);
    x = compose::sliceByData(g, x, dim, start.apply<MaximumOp>(-extent), own(list(2, {}), extent),
                             step);
  }
  return x;
}

Value slice(Node &node) {
  if (llvm::any_of(llvm::seq(1, 5), [&](size_t i) { return node.isFromData(i); }))
    return sliceByData(node);
  Value x = node.input(0);
  std::optional<Sizes> starts = node.movedSizes("starts", 1, 10);
  std::optional<Sizes> ends = node.movedSizes("ends", 2, 10);
  require(starts && ends, "the starts or the ends are missing");
  size_t count = starts->size();
  Shape dims =
      wrapAxes(node.movedInts("axes", 3, 10).value_or(identityPermutation(count)), rankOf(x));
  Shape steps = node.has(4) ? node.knownInts(4, "the input 'steps'") : Shape(count, 1);
  requireLength("ends", ends->size(), count);
  requireLength("axes", dims.size(), count);
  requireLength("steps", steps.size(), count);
  for (auto [dim, start, end, step] : llvm::zip(dims, *starts, *ends, steps)) {
    // Going backwards from before the first element, ONNX starts at it and Python takes nothing.
    Extent first = step < 0 ? larger(start, -extentOf(x, dim)) : start;
    x = compose::pythonSlice(node.g, x, dim, first, end, step);
  }
  return x;
}

Value split(Node &node) {
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), 0), parts = node.outputCount();
  Extent extent = extentOf(x, dim);
  require(node.integer("num_outputs", parts) == parts,
          "'num_outputs' is not the number of outputs");
  Sizes sizes;
  if (node.isFromData(1)) {
    requireLength("split", countOf(node.inputOfRank(1, 1, 1)), parts);
    for (int64_t part = 0; part < parts; ++part)
      sizes.push_back(node.g.measure(node.g.slice(node.input(1), 0, part, 1), extent,
                                     floorDiv(extent + part, parts)));
  } else {
    sizes = node.movedSizes("split", 1, 13).value_or(Sizes());
  }
  if (sizes.empty()) {
    Extent size = ceilDiv(extent, parts);
    for (int64_t part = 0; part < parts; ++part)
      sizes.push_back(smaller(larger(extent - size * part, 0), size));
  }
  requireLength("split", sizes.size(), parts);
  for (auto [i, part] : llvm::enumerate(splitInto(node.g, x, dim, sizes)))
    node.setResult(part, i);
  return {};
}

Value concat(Node &node) {
  llvm::SmallVector<Value> all = node.inputs(), parts;
  // Exporters join PyTorch's empty vector to tensors of any rank.
  llvm::copy_if(all, std::back_inserter(parts),
                [](Value part) { return sizesOf(part) != Sizes(0); });
  if (parts.empty())
    parts = all;
  return node.g.concat(parts, node.axis(rankOf(parts.front())));
}

void checkAmount(int64_t amount) {
  require(amount >= -maxElements && amount <= maxElements, "the padding is too large");
}

/// Turns the amounts for axes from the data into amounts for all dimensions.
void spreadOverAxes(Node &node) {
  GraphBuilder &g = node.g;
  int64_t rank = rankOf(node.stored(0)), count = countOf(node.inputOfRank(3, 1, 1));
  Value axes = g.unsqueeze(compose::checkedIndices(g, node.input(3), rank, /*fromEnd=*/true), 0);
  Value all = g.scatter(g.full({2, rank}, dtypeOf(node.input(1)), 0), 1, axes,
                        g.reshape(node.input(1), {2, count}));
  node.replaceInput(1, g.reshape(all, 2 * rank));
  node.replaceInput(3, g.iota(rank));
}

Value pad(Node &node) {
  using compose::PadMode;
  GraphBuilder &g = node.g;
  Value x = node.input(0);
  if (node.isFromData(3))
    spreadOverAxes(node);
  std::optional<Sizes> amounts = node.movedSizes("pads", 1, 11);
  require(amounts.has_value(), "the amounts of padding are missing");
  llvm::for_each(amounts->typical(), checkAmount);
  Shape dims = node.has(3) ? wrapAxes(node.knownInts(3, "the input 'axes'"), rankOf(x))
                           : identityPermutation(rankOf(x));
  requireLength("pads", amounts->size(), 2 * dims.size());
  Sizes low = Sizes::repeat(rankOf(x), 0), high = low;
  for (auto [i, dim] : llvm::enumerate(dims)) {
    low[dim] = (*amounts)[i];
    high[dim] = (*amounts)[dims.size() + i];
  }

  Value value = node.optionalInput(2);
  if (!value || isEmpty(value))
    value = g.scalar(x, node.opset < 11 ? node.real("value", 0) : 0);
  auto mode = node.choice<std::optional<PadMode>>("mode", {{"constant", std::nullopt},
                                                           {"reflect", PadMode::Reflect},
                                                           {"edge", PadMode::Replicate},
                                                           {"wrap", PadMode::Circular}});
  Sizes cropLow = low, cropHigh = high;
  for (int64_t dim : dims) {
    low[dim] -= cropLow[dim] = smaller(low[dim], 0);
    high[dim] -= cropHigh[dim] = smaller(high[dim], 0);
  }
  auto crop = [&](Value y) { return g.pad(y, g.scalar(y, 0), cropLow, cropHigh); };
  // A crop may reach into constant padding, but the other modes pad from what the crop leaves.
  if (!mode)
    return crop(g.pad(x, g.reshape(value, {}), low, high));
  return compose::padFromSelf(g, crop(x), *mode, low, high);
}

Value centerCropPad(Node &node) {
  Value x = node.input(0);
  Shape dims = wrapAxes(node.ints("axes", identityPermutation(rankOf(x))), rankOf(x));
  Sizes sizes = node.sizes(1, "the shape"), low = Sizes::repeat(rankOf(x), 0), high = low;
  requireLength("shape", sizes.size(), dims.size());
  checkShape(sizes);
  for (auto [dim, size] : llvm::zip(dims, sizes)) {
    Extent growth = size - extentOf(x, dim);
    low[dim] = floorDiv(larger(growth, 0), 2) - floorDiv(larger(-growth, 0), 2);
    high[dim] = growth - low[dim];
  }
  return node.g.pad(x, node.g.scalar(x, 0), low, high);
}

Value triangle(Node &node) {
  Value diagonal =
      node.has(1) ? node.g.reshape(node.expr(1).cast(DType::I64), {}) : node.g.extent(0);
  return compose::triangle(node.g, node.inputOfRank(0, 2), node.flag("upper", true), diagonal);
}

} // namespace

Sequence splitInto(GraphBuilder &g, Value x, int64_t dim, const Sizes &sizes) {
  Extent extent = extentOf(x, dim), start = 0;
  std::string misfit = "the sizes of the parts do not add up to " + formatExtent(extent);
  Sequence parts;
  for (Extent size : sizes) {
    require(assumeAtMost(0, size) && assumeAtMost(size, extent - start), misfit);
    parts.push_back(g.slice(x, dim, start, size));
    start += size;
  }
  require(assumeEqual(start, extent), misfit);
  return parts;
}

void addSliceOps(OpTable &ops) {
  ops.add("Slice", slice);
  ops.add("Split", split);
  ops.add("Concat", concat);
  ops.add("Pad", pad);
  ops.add("CenterCropPad", centerCropPad);
  ops.add("Trilu", triangle);
}

} // namespace tcc::onnx
