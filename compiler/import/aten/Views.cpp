#include "compiler/import/aten/Families.h"

using llvm::Twine;

namespace tcc::aten {
namespace {

/// Each part of a split is an op, so a huge dimension must not be cut into single elements.
constexpr int64_t maxParts = 100'000;

/// Replaces an extent of -1 by what gives `count` elements.
Shape completeShape(Shape shape, int64_t count) {
  auto *unknown = llvm::find(shape, -1);
  if (unknown == shape.end())
    return shape;
  *unknown = 1;
  checkShape(shape);
  int64_t known = product(shape);
  *unknown = -1;
  require(known > 0 && count % known == 0,
          Twine(count) + " elements cannot take the shape " + formatShape(shape));
  *unknown = count / known;
  return shape;
}

/// A view where PyTorch's strides allow one, and otherwise a copy.
Tensor reshape(const Call &c, Dims target) {
  const Tensor &x = c.self();
  Shape shape = completeShape(Shape(target), product(x.shape()));
  Tensor view = x.reshaped(shape);
  return x.layout().reshaped(shape) ? view : c.result(view.read(), x.dtype());
}

/// `x`'s shape with `count` extents from `first` on replaced.
Shape splice(const Tensor &x, int64_t first, int64_t count, Dims extents) {
  Shape shape(x.shape().take_front(first));
  llvm::append_range(shape, extents);
  llvm::append_range(shape, x.shape().drop_front(first + count));
  return shape;
}

int64_t extentOf(const Tensor &x, int64_t dim) {
  require(dim < x.rank(), "a scalar has no dimensions");
  return x.shape()[dim];
}

Tensor flatten(const Call &c) {
  if (c.self().rank() == 0)
    return c.self().reshaped({1});
  int64_t first = c.dim("start_dim"), count = c.dim("end_dim") - first + 1;
  require(count > 0, "the first dimension to flatten comes after the last");
  return reshape(c, splice(c.self(), first, count, product(c.self().shape().slice(first, count))));
}

Tensor squeeze(const Call &c) {
  const Tensor &x = c.self();
  Shape dims = c.has("dim") ? wrapDims(c.ints("dim"), x.rank()) : identityPermutation(x.rank());
  Shape shape;
  for (auto [dim, extent] : llvm::enumerate(x.shape()))
    if (extent != 1 || !llvm::is_contained(dims, dim))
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
  Shape shape = c.ints("size");
  for (auto [wanted, present] : llvm::zip(llvm::reverse(shape), llvm::reverse(c.self().shape())))
    if (wanted == -1)
      wanted = present;
  return c.self().expanded(shape);
}

Tensor sliceBetween(const Tensor &x, int64_t dim, int64_t start, int64_t end, int64_t step = 1) {
  int64_t extent = extentOf(x, dim);
  require(step > 0, "the step of a slice must be positive");
  auto place = [&](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + extent : index, 0, extent);
  };
  return x.sliced(dim, place(start), ceilDiv(std::max<int64_t>(place(end) - place(start), 0), step),
                  step);
}

Tensor slice(const Call &c, const Tensor &x) {
  return sliceBetween(x, c.dim(), c.has("start") ? c.integer("start") : 0,
                      c.has("end") ? c.integer("end") : INT64_MAX, c.integer("step"));
}

Tensor selectAt(const Tensor &x, int64_t dim, int64_t index) {
  int64_t extent = extentOf(x, dim);
  require(index >= -extent && index < extent,
          "index " + Twine(index) + " is out of range for a dimension of size " + Twine(extent));
  return x.sliced(dim, index < 0 ? index + extent : index, 1).reshaped(splice(x, dim, 1, {}));
}

Tensor select(const Call &c, const Tensor &x) {
  if (!c["index"].isTensor() || constantItem(c.g, c.tensor("index")))
    return selectAt(x, c.dim(), c.integer("index"));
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
  int64_t offset = std::clamp(c.integer("offset"), -x.shape()[rows], x.shape()[columns]);
  int64_t firstRow = std::max<int64_t>(-offset, 0), firstColumn = std::max<int64_t>(offset, 0);
  int64_t length = std::min(x.shape()[rows] - firstRow, x.shape()[columns] - firstColumn);
  return x.restrided([&](const Layout &whole) {
    Layout view = whole;
    for (int64_t dim : llvm::reverse(dims)) {
      view.shape.erase(view.shape.begin() + dim);
      view.strides.erase(view.strides.begin() + dim);
    }
    view.shape.push_back(length);
    view.strides.push_back(whole.strides[rows] + whole.strides[columns]);
    if (length > 0)
      view.offset += firstRow * whole.strides[rows] + firstColumn * whole.strides[columns];
    return view;
  });
}

Tensor asStrided(const Call &c, const Tensor &x) {
  int64_t offset = c.has("storage_offset") ? c.integer("storage_offset") : x.layout().offset;
  return x.ofStorage({c.ints("size"), c.ints("stride"), offset});
}

Tensor unfold(const Call &c) {
  int64_t dim = c.dim("dimension"), size = c.integer("size"), extent = extentOf(c.self(), dim);
  require(size >= 0 && size <= extent && c.integer("step") > 0,
          "windows of " + Twine(size) + " do not fit a dimension of size " + Twine(extent));
  int64_t step = std::min(c.integer("step"), extent + 1);
  return c.self().restrided([&](const Layout &whole) {
    Layout view = whole.sliced(dim, 0, (extent - size) / step + 1, step);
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

Object::List splitInto(const Call &c, Dims sizes) {
  Object::List parts;
  int64_t start = 0;
  for (int64_t size : sizes) {
    parts.emplace_back(c.self().sliced(c.dim(), start, size));
    start += size;
  }
  int64_t extent = extentOf(c.self(), c.dim());
  require(start == extent,
          "the parts add up to " + Twine(start) + ", but the dimension has size " + Twine(extent));
  return parts;
}

int64_t checkedPartCount(int64_t count) {
  require(count > 0 && count <= maxParts,
          "a tensor cannot be split into " + Twine(count) + " parts");
  return count;
}

Object::List splitEvenly(const Call &c, int64_t size) {
  int64_t extent = extentOf(c.self(), c.dim());
  require(size > 0 || extent == 0, "the size of the parts must be positive");
  Shape sizes(extent == 0 ? 1 : checkedPartCount(ceilDiv(extent, size)), size);
  sizes.back() = extent - (sizes.size() - 1) * size;
  return splitInto(c, sizes);
}

Object::List chunk(const Call &c) {
  int64_t extent = extentOf(c.self(), c.dim()), count = checkedPartCount(c.integer("chunks"));
  return extent == 0 ? splitInto(c, Shape(count, 0)) : splitEvenly(c, ceilDiv(extent, count));
}

Object::List splitIntoSections(const Call &c) {
  int64_t extent = extentOf(c.self(), c.dim()), count = checkedPartCount(c.integer("sections"));
  Shape sizes(count, extent / count);
  std::fill_n(sizes.begin(), extent % count, extent / count + 1);
  return splitInto(c, sizes);
}

Object::List splitAtIndices(const Call &c) {
  Shape ends = c.ints("indices");
  ends.push_back(INT64_MAX);
  Object::List parts;
  int64_t start = 0;
  for (int64_t end : ends)
    parts.emplace_back(sliceBetween(c.self(), c.dim(), std::exchange(start, end), end));
  return parts;
}

Object::List unbind(const Call &c) {
  Object::List parts;
  int64_t extent = extentOf(c.self(), c.dim());
  int64_t count = extent == 0 ? 0 : checkedPartCount(extent);
  for (int64_t index = 0; index < count; ++index)
    parts.emplace_back(selectAt(c.self(), c.dim(), index));
  return parts;
}

Object::List broadcastTogether(llvm::ArrayRef<Tensor> tensors) {
  Shape shape;
  for (const Tensor &tensor : tensors)
    shape = broadcastShapes(shape, tensor.shape()).value_or(shape);
  Object::List views;
  for (const Tensor &tensor : tensors)
    views.emplace_back(tensor.expanded(shape));
  return views;
}

Object::List meshgrid(const Call &c) {
  std::vector<Tensor> axes = c.tensors("tensors");
  bool swapsFirstTwo = c.string("indexing") == "xy" && axes.size() > 1;
  for (auto [index, axis] : llvm::enumerate(axes)) {
    Shape shape(axes.size(), 1);
    shape[swapsFirstTwo && index < 2 ? 1 - index : index] = product(axis.shape());
    axis = axis.reshaped(shape);
  }
  return broadcastTogether(axes);
}

void addReshapes(Table &table) {
  table.add("view|_unsafe_view(self, list size)", [](const Call &c) {
    return c.self().reshaped(completeShape(c.ints("size"), product(c.self().shape())));
  });
  table.add("reshape(self, shape)", [](const Call &c) { return reshape(c, c.ints("shape")); });
  table.add("_reshape_alias(self, size, stride)",
            [](const Call &c) { return c.self().reshaped(c.ints("size")); });
  table.add("view_as|reshape_as(self, other)",
            [](const Call &c) { return reshape(c, c.tensor("other").shape()); });
  table.add("detach(self)", [](const Call &c) { return c.self().detached(); });
  table.add("alias(self)", [](const Call &c) { return c.self().reshaped(c.self().shape()); });
  table.add("flatten(self, start_dim=0, end_dim=-1)", flatten);
  table.add("ravel(self)", [](const Call &c) {
    return c.invoke("flatten", {c.invoke("contiguous", {c["self"]})});
  });
  table.add("unflatten(self, dim, sizes)", [](const Call &c) {
    Shape extents = completeShape(c.ints("sizes"), extentOf(c.self(), c.dim()));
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
    return c["split_size"].isList() ? splitInto(c, c.ints("split_size"))
                                    : splitEvenly(c, c.integer("split_size"));
  });
  table.add("split_with_sizes|unsafe_split_with_sizes(self, split_sizes, dim=0)",
            [](const Call &c) { return splitInto(c, c.ints("split_sizes")); });
  table.add("chunk|unsafe_chunk(self, chunks, dim=0)", chunk);
  table.add("tensor_split(self, int sections, dim=0)", splitIntoSections);
  table.add("tensor_split(self, list indices, dim=0)", splitAtIndices);
  table.add("unbind(self, dim=0)", unbind);
}

} // namespace

Tensor withRankAtLeast(const Tensor &x, int64_t rank) {
  Shape shape(x.shape());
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
            [](const Call &c) { return c.self().expanded(c.tensor("other").shape()); });
  table.add("broadcast_tensors(tensors)",
            [](const Call &c) { return broadcastTogether(c.tensors("tensors")); });
  table.add("meshgrid(tensors, indexing='ij')", meshgrid);
  addWithScatter(table, "slice", "dim=0, start=None, end=None, step=1)", slice);
  addWithScatter(table, "select", "dim, index)", select);
  addWithScatter(table, "diagonal", "offset=0, dim1=0, dim2=1)", diagonal);
  addWithScatter(table, "as_strided", "size, stride, storage_offset=None)", asStrided);
  table.add("narrow(self, dim, start, length)", [](const Call &c) {
    int64_t start = c.integer("start"), extent = extentOf(c.self(), c.dim());
    return c.self().sliced(c.dim(), start < 0 ? start + extent : start, c.integer("length"));
  });
  table.add("unfold(self, dimension, size, step)", unfold);
}

} // namespace tcc::aten
