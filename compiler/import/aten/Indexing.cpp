#include "compiler/import/compose/Indexing.h"

#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Scatter.h"
#include "compiler/import/compose/Selection.h"
#include "compiler/import/compose/Sort.h"
#include "compiler/import/compose/Training.h"
#include "dialect/Dialect.h"
#include "runtime/support/Text.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

bool isMask(const Object &index) {
  return index.isTensor() &&
         (index.asTensor().dtype() == DType::Bool || index.asTensor().dtype() == DType::U8);
}

/// For each dimension, the positions of the elements that are not zero.
llvm::SmallVector<Value> nonzeroPositions(GraphBuilder &g, Value x) {
  return compose::coordinatesOf(g, compose::findNonzero(g, x), sizesOf(x));
}

/// What `x[a, :, b]` selects, by NumPy's rules.
struct Selection {
  /// The dimensions that have indices, and the others.
  Shape indexed, whole;
  llvm::SmallVector<Value> indices;
  /// The shape that the indices broadcast to, and where it goes among the whole dimensions.
  Sizes block;
  int64_t place = 0;
  Sizes shape;

  Selection(GraphBuilder &g, const Sizes &extents, const Object::List &list) {
    int64_t dim = 0;
    auto add = [&](Value index) {
      require(dim < extents.size(), "there are too many indices for the shape " + extents.format());
      std::optional<Sizes> wider = broadcastSizes(block, sizesOf(index));
      require(wider.has_value(), "the indices do not broadcast together");
      block = *wider;
      indices.push_back(compose::checkedIndices(g, index, extents[dim], /*fromEnd=*/true));
      indexed.push_back(dim++);
    };
    auto positionsIn = [&](const Tensor &mask) {
      require(dim + mask.rank() <= extents.size() &&
                  assumeEqual(mask.sizes(), extents.dropFront(dim).takeFront(mask.rank())),
              "a mask of " + mask.sizes().format() + " does not fit the shape " + extents.format());
      return nonzeroPositions(g, mask.read());
    };
    for (const Object &index : list) {
      if (index.isNone())
        ++dim;
      else if (isMask(index))
        llvm::for_each(positionsIn(index.asTensor()), add);
      else
        add(index.asTensor().read());
    }
    require(!indexed.empty(), "there are no indices");
    bool areAdjacent = indexed.back() - indexed.front() + 1 == indexed.size();
    place = areAdjacent ? indexed.front() : 0;
    for (int64_t other = 0; other < extents.size(); ++other)
      if (!llvm::is_contained(indexed, other))
        whole.push_back(other);
    shape = extents.permuted(whole);
    shape.insert(shape.begin() + place, block.begin(), block.end());
  }
};

Value index(const Call &c) {
  Value x = c.value("self");
  Selection selection(c.g, sizesOf(x), c["indices"].asList());
  Shape dims(rankOf(x), -1);
  for (auto [position, dim] : llvm::enumerate(selection.whole))
    dims[dim] = position < selection.place ? position : position + selection.block.size();
  for (Value &indices : selection.indices) {
    Sizes shape = sizesOf(indices);
    shape.append(selection.whole.size() - selection.place, 1);
    indices = c.g.reshape(indices, shape);
  }
  return c.g.gather(x, selection.indices, dims, selection.shape);
}

/// `x[mask] = values` for a mask from the data, which needs the same values at every place.
std::optional<Value> putThroughMask(const Call &c, Value x, Value values) {
  const Object::List &list = c["indices"].asList();
  auto mask = llvm::find_if(list, isMask);
  if (mask == list.end() || llvm::count_if(list, std::mem_fn(&Object::isTensor)) != 1)
    return std::nullopt;
  Sizes shape = mask->asTensor().sizes();
  int64_t trailing = rankOf(x) - (mask - list.begin()) - shape.size();
  if (trailing < 0)
    return std::nullopt;
  Sizes each = sizesOf(values).takeBack(trailing);
  if (each.count() != sizesOf(values).count())
    return std::nullopt;
  shape.append(trailing, 1);
  values = c.g.reshape(values, each);
  Value chosen = c.g.reshape(toValue(c.g, *mask, DType::Bool), shape);
  return c.g.where(chosen, c.flag("accumulate") ? c.g.add(x, values) : values, x);
}

Value putSelection(GraphBuilder &g, Value x, const Selection &selection, Value values,
                   std::optional<Reduction> reduction) {
  while (rankOf(values) > selection.shape.size() && extentOf(values, 0) == 1)
    values = g.squeeze(values, {0});
  Shape order = selection.indexed, blockFirst = identityPermutation(selection.shape.size());
  order.append(selection.whole);
  auto *block = blockFirst.begin() + selection.place;
  std::rotate(blockFirst.begin(), block, block + selection.block.size());
  values = g.transpose(g.broadcast(values, selection.shape), blockFirst);
  return g.transpose(
      compose::scatterSlices(g, g.transpose(x, order), selection.indices, values, reduction),
      invertPermutation(order));
}

Value indexPut(const Call &c) {
  Value x = c.value("self"), values = c.operand("values", c.self().dtype());
  if (std::optional<Value> masked = putThroughMask(c, x, values))
    return *masked;
  const Object::List &list = c["indices"].asList();
  auto index = llvm::find_if(list, std::mem_fn(&Object::isTensor));
  if (llvm::count_if(list, std::mem_fn(&Object::isTensor)) == 1 && !isMask(*index) &&
      !c.flag("accumulate"))
    if (Value put = compose::putIntoState(c.g, x, c.self().dtype(), index - list.begin(),
                                          index->asTensor().read(), values, /*fromEnd=*/true))
      return put;
  return putSelection(c.g, x, Selection(c.g, sizesOf(x), c["indices"].asList()), values,
                      c.flag("accumulate") ? std::optional(Reduction::Sum) : std::nullopt);
}

/// Writes `values` at the positions "index" along "dim".
Value putAlongDim(const Call &c, Value values, std::optional<Reduction> reduction = {}) {
  Object::List list(c.dim());
  list.push_back(c.invoke("flatten", {c["index"]}));
  if (!reduction)
    if (Value put = compose::putIntoState(c.g, c.value("self"), c.self().dtype(), c.dim(),
                                          list.back().asTensor().read(), values, /*fromEnd=*/false))
      return put;
  return putSelection(c.g, c.value("self"), Selection(c.g, c.self().sizes(), list), values,
                      reduction);
}

/// These ops take a scalar for a vector of one.
Value atLeastVector(const Call &c, StringRef name) {
  return withRankAtLeast(c.tensor(name), 1).read();
}

Value checkedIndex(const Call &c, Value x) {
  return compose::checkedIndices(c.g, atLeastVector(c, "index"), extentOf(x, c.dim()),
                                 /*fromEnd=*/false);
}

Value gather(const Call &c) {
  Value x = atLeastVector(c, "self");
  return c.g.reshape(compose::gatherElements(c.g, x, c.dim(), checkedIndex(c, x)),
                     c.tensor("index").sizes());
}

Value indexSelect(const Call &c) {
  Value x = atLeastVector(c, "self"), y = c.g.take(x, c.dim(), checkedIndex(c, x));
  return c.self().rank() == 0 ? c.g.reshape(y, {}) : y;
}

Value takeFlat(const Call &c, StringRef name) {
  Value x = c.value("self");
  return c.g.take(
      c.g.reshape(x, sizesOf(x).count()), 0,
      compose::checkedIndices(c.g, c.value(name), sizesOf(x).count(), /*fromEnd=*/true));
}

Value takeAlongDim(const Call &c) {
  if (!c.has("dim"))
    return c.g.reshape(takeFlat(c, "indices"), sizesOf(c.value("indices")).count());
  Value x = c.value("self"), indices = c.value("indices");
  int64_t dim = c.dim();
  require(rankOf(x) > 0 && rankOf(x) == rankOf(indices), "the indices must have the input's rank");
  auto stretchedTo = [&](Value a, Value b) {
    Sizes shape = sizesOf(a);
    for (int64_t other = 0; other < shape.size(); ++other)
      if (other != dim && shape[other] == 1)
        shape[other] = extentOf(b, other);
    return c.g.broadcast(a, shape);
  };
  indices = compose::checkedIndices(c.g, indices, extentOf(x, dim), /*fromEnd=*/true);
  return compose::gatherElements(c.g, stretchedTo(x, indices), dim, stretchedTo(indices, x));
}

Value embeddingRows(const Call &c) {
  Value table = c.value("weight");
  require(rankOf(table) == 2, "the table of embeddings must be a matrix");
  Expr indices(c.g, compose::checkedIndices(c.g, c.value("indices"), extentOf(table, 0),
                                            /*fromEnd=*/false));
  Expr rows(c.g, c.g.take(table, 0, indices));
  if (!c.g.step)
    return rows;
  require(!c.flag("scale_grad_by_freq"), "training does not support scale_grad_by_freq");
  if (!c.has("padding_idx") || c.integer("padding_idx") < 0)
    return rows;
  Expr isPadding(c.g, c.g.unsqueeze(indices.equals(c.integer("padding_idx")), rankOf(indices)));
  return isPadding.select(compose::detach(rows), rows);
}

Object::List embeddingBag(const Call &c) {
  enum Mode { Sum, Mean, Max };
  GraphBuilder &g = c.g;
  Expr rows(g, embeddingRows(c)), starts = c.operand("offsets", DType::I64);
  require(rankOf(rows) == 2 && rankOf(starts) == 1, "the indices and offsets must be vectors");
  Extent bags = extentOf(starts, 0) - c.flag("include_last_offset"), width = extentOf(rows, 1);
  int64_t mode = c.integer("mode");
  if (c.has("per_sample_weights"))
    rows = rows * g.unsqueeze(c.value("per_sample_weights"), 1);

  // A row whose bag is out of range is written nowhere.
  Expr bag =
      Expr(g, compose::searchSorted(g, starts, g.iota(extentOf(rows, 0)), /*right=*/true)) - 1;
  if (c.has("padding_idx") && c.integer("padding_idx") >= 0)
    bag = c.operand("indices", DType::I64).equals(c.integer("padding_idx")).select(-1, bag);
  auto collect = [&](Value terms, Extent columns, Reduction kind, double initial) {
    Value empty = g.full({bags, columns}, rows.dtype(), initial);
    return Expr(g, compose::scatterSlices(g, empty, {bag}, terms, kind));
  };
  Expr counts = collect(rows.like(1), 1, Reduction::Sum, 0);
  Expr y = mode == Max ? (counts > 0).select(collect(rows, width, Reduction::Max, -INFINITY), 0)
                       : collect(rows, width, Reduction::Sum, 0);
  return {mode == Mean ? y / counts.apply<MaximumOp>(1) : y, {}, {}, {}};
}

Reduction parseReduction(StringRef name) {
  if (name == "sum" || name == "add" || name == "mean")
    return Reduction::Sum;
  if (name == "prod" || name == "multiply")
    return Reduction::Product;
  require(name == "amax" || name == "amin", "there is no reduction " + quote(name));
  return name == "amax" ? Reduction::Max : Reduction::Min;
}

Value scatter(const Call &c, StringRef reduce) {
  GraphBuilder &g = c.g;
  Expr x(g, atLeastVector(c, "self"));
  Value indices = checkedIndex(c, x),
        updates = c.operand(c.has("src") ? "src" : "value", x.dtype());
  Sizes shape = sizesOf(indices);
  for (int64_t dim = 0; dim < std::min(rankOf(updates), rankOf(indices)); ++dim)
    updates = g.slice(updates, dim, 0, shape[dim]);
  auto put = [&](Value into, Value values, std::optional<Reduction> kind) {
    return Expr(g, compose::scatterElements(g, g.broadcast(into, sizesOf(x)), c.dim(), indices,
                                            g.broadcast(values, shape), kind));
  };
  if (reduce.empty())
    return g.reshape(put(x, updates, {}), c.self().sizes());

  Reduction kind = parseReduction(reduce);
  bool withSelf = !c.has("include_self") || c.flag("include_self");
  double neutral = kind == Reduction::Max   ? -INFINITY
                   : kind == Reduction::Min ? INFINITY
                                            : kind == Reduction::Product;
  Expr y = put(withSelf ? x : put(x, x.like(neutral), {}), updates, kind);
  if (reduce == "mean") {
    Expr counts = put(x.like(withSelf), x.like(1), Reduction::Sum).apply<MaximumOp>(1);
    y = isFloat(x.dtype()) ? y / counts : compose::floorDivide(y, counts);
  }
  return g.reshape(y, c.self().sizes());
}

Value maskedScatter(const Call &c) {
  GraphBuilder &g = c.g;
  Value x = c.value("self"), source = c.value("source");
  Expr mask(g,
            g.reshape(g.broadcast(c.operand("mask", DType::Bool), sizesOf(x)), sizesOf(x).count()));
  Expr taken(g, c.invoke("cumsum", {Tensor(g, mask), 0}).asTensor().read());
  g.checkAtRunTime(taken > sizesOf(source).count(),
                   "the mask selects more elements than the source has");
  Value values = g.take(g.reshape(source, sizesOf(source).count()), 0, taken - 1);
  return g.reshape(mask.select(values, g.reshape(x, sizesOf(x).count())), sizesOf(x));
}

Value oneHot(const Call &c) {
  Extent classes = c.extent("num_classes");
  if (classes == -1)
    classes = c.g.measure(c.g.add(c.invoke("max", {c["self"]}).asTensor().read(), 1));
  Value targets = compose::checkedIndices(c.g, c.value("self"), classes, /*fromEnd=*/false);
  return Expr(c.g, c.g.unsqueeze(targets, rankOf(targets)))
      .equals(c.g.iota(classes))
      .cast(DType::I64);
}

Object::List nonzeroByDim(const Call &c) {
  llvm::SmallVector<Value> positions = nonzeroPositions(c.g, c.self().read());
  Object::List list(positions.begin(), positions.end());
  return list;
}

void addScatterOps(Table &table) {
  table.startFamily("Scattering", ResultOrder::LikeArguments);
  table.add("index_put|_unsafe_index_put|_index_put_impl(self, indices, values, accumulate=False, "
            "unsafe=False)",
            indexPut);
  table.add("index_copy(self, dim, index, source)",
            [](const Call &c) { return putAlongDim(c, c.value("source")); });
  table.add("index_fill(self, dim, index, value)",
            [](const Call &c) { return putAlongDim(c, c.operand("value", c.self().dtype())); });
  table.add("index_add(self, dim, index, source, alpha=1)", [](const Call &c) {
    return putAlongDim(c, c.operand("alpha", c.self().dtype()) * c.value("source"), Reduction::Sum);
  });
  table.add("index_reduce(self, dim, index, source, reduce, include_self=True)", [](const Call &c) {
    Value spread = c.g.broadcast(c.g.alongDim(c.value("index"), c.dim(), c.self().rank()),
                                 c.tensor("source").sizes());
    return c.invoke("scatter_reduce", {c["self"], c["dim"], Tensor(c.g, spread), c["source"],
                                       c["reduce"], c["include_self"]});
  });
  auto asGiven = [](const Call &c) {
    return scatter(c, c.has("reduce") ? c.string("reduce") : "");
  };
  table.add("scatter(self, dim, index, src, reduce=None)", asGiven);
  table.add("scatter(self, dim, index, value, reduce=None)", asGiven);
  table.add("scatter_reduce(self, dim, index, src, reduce, include_self=True)", asGiven);
  table.add("scatter_add(self, dim, index, src)", [](const Call &c) { return scatter(c, "add"); });
  table.add("masked_scatter(self, mask, source)", maskedScatter);
}

} // namespace

void addIndexingOps(Table &table) {
  table.startFamily("Indexing");
  table.add("index|_unsafe_index(self, indices)", index);
  table.add("index_select(self, dim, index)", indexSelect);
  table.add("gather(self, dim, index)", gather);
  table.add("take(self, index)", [](const Call &c) { return takeFlat(c, "index"); });
  table.add("take_along_dim(self, indices, dim=None)", takeAlongDim);
  table.add("embedding(weight, indices, padding_idx=-1, scale_grad_by_freq=False, sparse=False)",
            embeddingRows);
  table.add("embedding_bag|_embedding_bag|_embedding_bag_forward_only(weight, indices, offsets, "
            "scale_grad_by_freq=False, mode=0, sparse=False, per_sample_weights=None, "
            "include_last_offset=False, padding_idx=None)",
            embeddingBag);
  table.add("one_hot(self, num_classes=-1)", oneHot);
  table.add("nonzero_numpy(self)", nonzeroByDim);
  table.add("where(condition)", nonzeroByDim);
  table.add("nonzero|argwhere(self)",
            [](const Call &c) { return c.invoke("stack", {c.invoke("where", {c["self"]}), 1}); });
  table.add("masked_select(self, mask)", [](const Call &c) {
    Object::List pair =
        c.invoke("broadcast_tensors", {Object::List{c["self"], c["mask"]}}).asList();
    return c.invoke("index", {pair[0], Object::List{pair[1]}});
  });
  addScatterOps(table);
}

} // namespace tcc::aten
