#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "extents/Text.h"

using llvm::Twine;

namespace tcc::aten {
namespace {

/// Replaces an extent of -1 by what gives `count` elements.
Sizes completeShape(const Sizes &shape, Extent count) {
  size_t unknown = llvm::find(shape, -1) - shape.begin();
  if (unknown == shape.size())
    return shape;
  checkShape(shape.with(unknown, 1));
  std::optional<Sizes> complete = compose::inferExtent(shape, unknown, count);
  require(complete.has_value(),
          formatExtent(count) + " elements cannot take the shape " + shape.format());
  return *complete;
}

/// A view where PyTorch's strides allow one, and otherwise a copy.
Tensor reshape(const Call &c, const Sizes &target) {
  const Tensor &x = c.self();
  Sizes shape = completeShape(target, x.sizes().count());
  Tensor view = x.reshaped(shape);
  return x.layout().reshaped(shape) ? view : c.result(view.read(), x.dtype());
}

/// `x`'s shape with `count` extents from `first` on replaced.
Sizes splice(const Tensor &x, int64_t first, int64_t count, const Sizes &extents) {
  return x.sizes().takeFront(first).followedBy(extents).followedBy(
      x.sizes().dropFront(first + count));
}

Extent extentOf(const Tensor &x, int64_t dim) {
  require(dim < x.rank(), "a scalar has no dimensions");
  return x.sizes()[dim];
}

Tensor flatten(const Call &c) {
  if (c.self().rank() == 0)
    return c.self().reshaped({1});
  int64_t first = c.dim("start_dim"), count = c.dim("end_dim") - first + 1;
  require(count > 0, "the first dimension to flatten comes after the last");
  return reshape(c, splice(c.self(), first, count,
                           c.self().sizes().dropFront(first).takeFront(count).count()));
}

Tensor squeeze(const Call &c) {
  const Tensor &x = c.self();
  Shape dims = c.has("dim") ? wrapDims(c.ints("dim"), x.rank()) : identityPermutation(x.rank());
  Sizes shape;
  for (auto [dim, extent] : llvm::enumerate(x.sizes()))
    if (!llvm::is_contained(dims, dim) || !decideEqual(extent, 1))
      shape.push_back(extent);
  return x.reshaped(shape);
}

Tensor swapped(const Tensor &x, int64_t a, int64_t b) {
  Shape order = identityPermutation(x.rank());
  a = wrapDim(a, x.rank());
  b = wrapDim(b, x.rank());
  if (a != b)
    std::swap(order[a], order[b]);
  return x.transposed(order);
}

Tensor permuteDims(const Call &c) {
  Shape order = c.ints("dims");
  for (int64_t &dim : order)
    dim = wrapDim(dim, c.self().rank());
  return c.self().transposed(order);
}

Tensor reverseDims(const Call &c) {
  return c.self().transposed(llvm::to_vector(llvm::reverse(identityPermutation(c.self().rank()))));
}

Tensor moveDims(const Call &c) {
  int64_t rank = c.self().rank();
  Shape sources = c.ints("source"), places = c.ints("destination", sources.size());
  Shape moved = wrapDims(sources, rank), order(rank, -1);
  if (wrapDims(places, rank).empty())
    return c.self();
  for (auto [source, place] : llvm::zip(sources, places))
    order[wrapDim(place, rank)] = wrapDim(source, rank);
  for (int64_t dim = 0; dim < rank; ++dim)
    if (!llvm::is_contained(moved, dim))
      *llvm::find(order, -1) = dim;
  return c.self().transposed(order);
}

Tensor expand(const Call &c) {
  Sizes shape = c.sizes("size");
  for (auto [wanted, present] : llvm::zip(llvm::reverse(shape), llvm::reverse(c.self().sizes())))
    if (wanted == -1)
      wanted = present;
  return c.self().expanded(shape);
}

Tensor sliceBetween(const Tensor &x, int64_t dim, Extent start, Extent end, int64_t step = 1) {
  require(step > 0, "the step of a slice must be positive");
  start = compose::placeInSlice(start, extentOf(x, dim));
  end = compose::placeInSlice(end, extentOf(x, dim));
  return x.sliced(dim, start, ceilDiv(larger(end - start, 0), step), step);
}

Tensor slice(const Call &c, const Tensor &x) {
  Extent extent = extentOf(x, c.dim()), start = c.has("start") ? c.position("start", extent) : 0;
  return sliceBetween(x, c.dim(), start, c.has("end") ? c.position("end", extent) : INT64_MAX,
                      c.integer("step"));
}

Extent fromStart(Extent index, Extent extent) {
  return decideAtMost(0, index) ? index : index + extent;
}

Tensor selectAt(const Tensor &x, int64_t dim, Extent index) {
  Extent extent = extentOf(x, dim), position = fromStart(index, extent);
  require(assumeAtMost(0, position) && assumeAtMost(position + 1, extent),
          "index " + formatExtent(index) + " is out of range for a dimension of size " +
              formatExtent(extent));
  return x.sliced(dim, position, 1).reshaped(splice(x, dim, 1, {}));
}

Tensor select(const Call &c, const Tensor &x) {
  if (!c["index"].isTensor() || constantItem(c.g, c.tensor("index")) ||
      knownExtent(c.g, c["index"]))
    return selectAt(x, c.dim(), c.extent("index"));
  // An index from the data gives a copy, not a view.
  Object::List indices(c.dim());
  indices.push_back(c["index"]);
  Tensor copy = c.invoke("index", {x, indices}).asTensor();
  copy.forbidWrites("a row that the data selects cannot be changed in place");
  return copy;
}

Tensor diagonal(const Call &c, const Tensor &x) {
  Shape dims = wrapDims({c.integer("dim1"), c.integer("dim2")}, x.rank());
  int64_t rows = c.dim("dim1"), columns = c.dim("dim2");
  int64_t offset = std::clamp(c.integer("offset"), -maxElements, maxElements);
  Extent firstRow = smaller(std::max<int64_t>(-offset, 0), x.sizes()[rows]);
  Extent firstColumn = smaller(std::max<int64_t>(offset, 0), x.sizes()[columns]);
  Extent length = smaller(x.sizes()[rows] - firstRow, x.sizes()[columns] - firstColumn);
  return x.restrided([&](const OpenLayout &whole) {
    OpenLayout view = whole;
    for (int64_t dim : llvm::reverse(dims)) {
      view.shape.erase(view.shape.begin() + dim);
      view.strides.erase(view.strides.begin() + dim);
    }
    view.shape.push_back(length);
    view.strides.push_back(whole.strides[rows] + whole.strides[columns]);
    if (length != 0)
      view.offset += firstRow * whole.strides[rows] + firstColumn * whole.strides[columns];
    return view;
  });
}

Tensor asStrided(const Call &c, const Tensor &x) {
  Extent offset = c.has("storage_offset") ? c.extent("storage_offset") : x.layout().offset;
  return x.ofStorage({c.sizes("size"), c.sizes("stride"), offset});
}

Tensor unfold(const Call &c) {
  int64_t dim = c.dim("dimension");
  Extent size = c.extent("size"), extent = extentOf(c.self(), dim);
  require(assumeAtMost(0, size) && assumeAtMost(size, extent) && c.integer("step") > 0,
          "windows of " + formatExtent(size) + " do not fit a dimension of size " +
              formatExtent(extent));
  int64_t step = std::min(c.integer("step"), extent.most() + 1);
  return c.self().restrided([&](const OpenLayout &whole) {
    OpenLayout view = whole.sliced(dim, 0, floorDiv(extent - size, step) + 1, step);
    view.shape.push_back(size);
    view.strides.push_back(whole.strides[dim]);
    return view;
  });
}

/// Adds a view, and the op that gives a copy of its input with that view replaced.
void addWithScatter(Table &table, const std::string &name, const std::string &parameters,
                    Tensor (*view)(const Call &, const Tensor &)) {
  table.add(name + "(self, " + parameters, [=](const Call &c) { return view(c, c.self()); });
  table.add(name + "_scatter(self, src, " + parameters, [=](const Call &c) {
    Tensor copy = c.invoke("clone", {c["self"]}).asTensor();
    view(c, copy).write(c.value("src"));
    return copy;
  });
}

Object::List splitInto(const Call &c, const Sizes &sizes) {
  Object::List parts;
  Extent start = 0;
  for (Extent size : sizes) {
    parts.emplace_back(c.self().sliced(c.dim(), start, size));
    start += size;
  }
  Extent extent = extentOf(c.self(), c.dim());
  require(assumeEqual(start, extent), "the parts add up to " + formatExtent(start) +
                                          ", but the dimension has size " + formatExtent(extent));
  return parts;
}

int64_t checkedPartCount(int64_t count) {
  require(count > 0 && count <= compose::maxParts,
          "a tensor cannot be split into " + Twine(count) + " parts");
  return count;
}

Object::List splitEvenly(const Call &c, Extent size) {
  Extent extent = extentOf(c.self(), c.dim());
  return splitInto(c, extent == 0 ? Sizes(0) : compose::evenParts(extent, size));
}

Object::List chunk(const Call &c) {
  Extent extent = extentOf(c.self(), c.dim());
  int64_t count = checkedPartCount(c.integer("chunks"));
  return extent == 0 ? splitInto(c, Shape(count, 0)) : splitEvenly(c, ceilDiv(extent, count));
}

Object::List splitIntoSections(const Call &c) {
  int64_t count = checkedPartCount(c.integer("sections"));
  Sizes sizes;
  for (int64_t part = 0; part < count; ++part)
    sizes.push_back(ceilDiv(extentOf(c.self(), c.dim()) - part, count));
  return splitInto(c, sizes);
}

Object::List splitAtIndices(const Call &c) {
  Object::List parts;
  Extent start = 0;
  for (Extent end : c.sizes("indices").followedBy(INT64_MAX))
    parts.emplace_back(sliceBetween(c.self(), c.dim(), std::exchange(start, end), end));
  return parts;
}

Object::List unbind(const Call &c) {
  Object::List parts;
  int64_t extent = extentOf(c.self(), c.dim()).fixed();
  int64_t count = extent == 0 ? 0 : checkedPartCount(extent);
  for (int64_t index = 0; index < count; ++index)
    parts.emplace_back(selectAt(c.self(), c.dim(), index));
  return parts;
}

Object::List broadcastTogether(llvm::ArrayRef<Tensor> tensors) {
  Sizes shape;
  for (const Tensor &tensor : tensors)
    shape = broadcastSizes(shape, tensor.sizes()).value_or(shape);
  Object::List views;
  for (const Tensor &tensor : tensors)
    views.emplace_back(tensor.expanded(shape));
  return views;
}

Object::List meshgrid(const Call &c) {
  std::vector<Tensor> axes = c.tensors("tensors");
  bool swapsFirstTwo = c.string("indexing") == "xy" && axes.size() > 1;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Sizes shape = Sizes::repeat(axes.size(), 1);
    shape[swapsFirstTwo && index < 2 ? 1 - index : index] = axis.sizes().count();
    axis = axis.reshaped(shape);
  }
  return broadcastTogether(axes);
}

void addReshapes(Table &table) {
  table.add("view|_unsafe_view(self, list size)", [](const Call &c) {
    return c.self().reshaped(completeShape(c.sizes("size"), c.self().sizes().count()));
  });
  table.add("reshape(self, shape)", [](const Call &c) { return reshape(c, c.sizes("shape")); });
  table.add("_reshape_alias(self, size, stride)",
            [](const Call &c) { return c.self().reshaped(c.sizes("size")); });
  table.add("view_as|reshape_as(self, other)",
            [](const Call &c) { return reshape(c, c.tensor("other").sizes()); });
  table.add("detach(self)", [](const Call &c) { return c.self().detached(); });
  table.add("alias(self)", [](const Call &c) { return c.self().reshaped(c.self().sizes()); });
  table.add("flatten(self, start_dim=0, end_dim=-1)", flatten);
  table.add("ravel(self)", [](const Call &c) {
    return c.invoke("flatten", {c.invoke("contiguous", {c["self"]})});
  });
  table.add("unflatten(self, dim, sizes)", [](const Call &c) {
    Sizes extents = completeShape(c.sizes("sizes"), extentOf(c.self(), c.dim()));
    return c.self().reshaped(splice(c.self(), c.dim(), 1, extents));
  });
  table.add("squeeze(self, dim=None)", squeeze);
  table.add("unsqueeze(self, dim)", [](const Call &c) {
    int64_t dim = wrapDim(c.integer("dim"), c.self().rank() + 1);
    return c.self().reshaped(splice(c.self(), dim, 0, {1}));
  });
  for (int64_t rank : {1, 2, 3})
    table.add("atleast_" + std::to_string(rank) + "d(Tensor self)",
              [=](const Call &c) { return withRankAtLeast(c.self(), rank); });
}

void addTransposes(Table &table) {
  auto transpose = [](const Call &c) {
    return swapped(c.self(), c.all()[1].asInt(), c.all()[2].asInt());
  };
  table.add("transpose|swapdims(self, dim0, dim1)", transpose);
  table.add("swapaxes(self, axis0, axis1)", transpose);
  table.add("t|numpy_T|matrix_H(self)", reverseDims);
  table.add("mT|mH|adjoint(self)", [](const Call &c) { return swapped(c.self(), -2, -1); });
  table.add("permute(self, dims)", permuteDims);
  table.add("movedim|moveaxis(self, source, destination)", moveDims);
}

void addSplits(Table &table) {
  table.add("split|unsafe_split(self, split_size, dim=0)", [](const Call &c) {
    return c["split_size"].isList() ? splitInto(c, c.sizes("split_size"))
                                    : splitEvenly(c, c.extent("split_size"));
  });
  table.add("split_with_sizes|unsafe_split_with_sizes(self, split_sizes, dim=0)",
            [](const Call &c) { return splitInto(c, c.sizes("split_sizes")); });
  table.add("chunk|unsafe_chunk(self, chunks, dim=0)", chunk);
  table.add("tensor_split(self, int sections, dim=0)", splitIntoSections);
  table.add("tensor_split(self, list indices, dim=0)", splitAtIndices);
  table.add("unbind(self, dim=0)", unbind);
}

} // namespace

Tensor withRankAtLeast(const Tensor &x, int64_t rank) {
  Sizes shape = x.sizes();
  while (shape.size() < rank)
    shape.insert(shape.size() == 2 ? shape.end() : shape.begin(), 1);
  return x.reshaped(shape);
}

void addViewOps(Table &table) {
  table.startFamily("Views");
  addReshapes(table);
  addTransposes(table);
  addSplits(table);
  table.add("expand|broadcast_to(self, size)", expand);
  table.add("expand_as(self, other)",
            [](const Call &c) { return c.self().expanded(c.tensor("other").sizes()); });
  table.add("broadcast_tensors(tensors)",
            [](const Call &c) { return broadcastTogether(c.tensors("tensors")); });
  table.add("meshgrid(tensors, indexing='ij')", meshgrid);
  addWithScatter(table, "slice", "dim=0, start=None, end=None, step=1)", slice);
  addWithScatter(table, "select", "dim, index)", select);
  addWithScatter(table, "diagonal", "offset=0, dim1=0, dim2=1)", diagonal);
  addWithScatter(table, "as_strided", "size, stride, storage_offset=None)", asStrided);
  table.add("narrow(self, dim, start, length)", [](const Call &c) {
    Extent start = fromStart(c.extent("start"), extentOf(c.self(), c.dim()));
    return c.self().sliced(c.dim(), start, c.extent("length"));
  });
  table.add("unfold(self, dimension, size, step)", unfold);
}

} // namespace tcc::aten
