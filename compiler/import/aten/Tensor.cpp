#include "compiler/import/aten/Tensor.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/compose/Math.h"
#include "compiler/import/compose/Training.h"
#include "dialect/StateOps.h"
#include "extents/Text.h"

using mlir::Value;

namespace tcc::aten {
namespace {

/// Reading a view recurses through the views that it was made from.
constexpr int64_t maxViewDepth = 2000;
/// Writing through an irregular view takes a table with an entry for each element of its base.
constexpr int64_t maxTableEntries = int64_t{1} << 26;

/// The position of each element of `layout` in its buffer.
Value positionsOf(GraphBuilder &g, const OpenLayout &layout) {
  Value positions = g.extent(layout.offset);
  int64_t rank = layout.shape.size();
  for (int64_t dim = 0; dim < rank; ++dim)
    positions = g.add(positions,
                      g.mul(g.iota(layout.shape[dim], dim, rank), g.extent(layout.strides[dim])));
  return positions;
}

void checkWithin(const OpenLayout &layout, Extent count) {
  checkShape(layout.shape);
  require(layout.strides.size() == layout.shape.size(), "there must be a stride for each extent");
  bool fits = assumeAtMost(0, layout.offset) && layout.offset.typical() <= count.typical() &&
              llvm::all_of(layout.strides, [](Extent stride) {
                return assumeAtMost(0, stride) && stride.typical() <= maxElements;
              });
  require(fits && (layout.shape.count() == 0 || assumeAtMost(layout.offset + layout.span(), count)),
          "the view reaches outside its tensor");
}

} // namespace

/// The elements that a tensor and its views share, in the shape of the tensor that was made first.
struct Tensor::Storage {
  GraphBuilder &g;
  OpenLayout layout;
  Value original;
  Value content;
  /// Counts the writes.
  int64_t version = 0;
  const char *whyReadOnly = nullptr;
  int64_t graph = g.currentGraph();
};

/// One step from a storage's content towards a view of it.
struct Tensor::View {
  std::shared_ptr<View> parent;
  int64_t depth;
  std::function<Value(Value parent)> read;
  /// The parent's elements, once the view's are replaced by `update`.
  std::function<Value(Value parent, Value update)> writeBack;
  Value cached;
  int64_t cachedVersion = -1;

  static Value current(View *view, const Storage &storage) {
    if (!view)
      return storage.content;
    if (view->cachedVersion != storage.version) {
      view->cached = view->read(current(view->parent.get(), storage));
      view->cachedVersion = storage.version;
    }
    return view->cached;
  }
};

struct Tensor::State {
  std::shared_ptr<Storage> storage;
  /// Null for the tensor that was made first.
  std::shared_ptr<View> view;
  OpenLayout layout;
  bool isNumber = false;
};

Tensor::Tensor(GraphBuilder &g, Value value, Dims order) {
  OpenLayout layout = OpenLayout::rowMajor(sizesOf(value));
  auto storage = std::make_shared<Storage>(Storage{g, layout, value, g.widen(value)});
  state = std::make_shared<State>(State{std::move(storage), nullptr, layout});
  setOrder(order);
}

Dims Tensor::shape() const {
  return state->storage->g.tensorType(sizes().fixed(), dtype()).getShape();
}
DType Tensor::dtype() const { return dtypeOf(state->storage->original); }
const OpenLayout &Tensor::layout() const { return state->layout; }
bool Tensor::wasWritten() const { return state->storage->version > 0; }
void Tensor::forbidWrites(const char *reason) const { state->storage->whyReadOnly = reason; }
void Tensor::markAsNumber() const { state->isNumber = true; }
bool Tensor::isNumber() const { return state->isNumber; }
void Tensor::become(const Tensor &view) const { *state = *view.state; }

bool Tensor::sharesElementsWith(const Tensor &other) const {
  return state->storage == other.state->storage;
}

bool Tensor::isOfCurrentGraph() const {
  const Storage &storage = *state->storage;
  mlir::Operation *source = storage.original.getDefiningOp();
  bool isWeight = source && (source->hasAttr("name") || mlir::isa<StateOp>(source));
  return storage.g.currentGraph() > 0 && !isWeight && storage.graph >= storage.g.currentGraph();
}

void Tensor::setOrder(Dims order) const {
  if (order.size() == rank() && !state->view && state->storage.use_count() == 1)
    state->layout = state->storage->layout = OpenLayout::inOrder(sizes(), order);
}

Value Tensor::read() const { return View::current(state->view.get(), *state->storage); }

Value Tensor::readOutput() const {
  if (!state->view && !wasWritten())
    return state->storage->original;
  return state->storage->g.narrow(read(), dtype());
}

void Tensor::write(Value value) const {
  Storage &storage = *state->storage;
  GraphBuilder &g = storage.g;
  if (storage.whyReadOnly)
    throw Error(storage.whyReadOnly);
  require(g.currentGraph() == 0 || isOfCurrentGraph(),
          "a branch or loop on data cannot change a tensor from outside it in place; write x = x + "
          "y, not x += y");
  value = g.broadcast(g.widen(g.narrow(value, dtype())), sizes());
  if (g.step && !g.step->recordsGradients)
    value = compose::changedUnseen({g, read()}, {g, value});
  Value content = value;
  for (View *view = state->view.get(); view; view = view->parent.get())
    content = view->writeBack(View::current(view->parent.get(), storage), content);
  storage.content = content;
  ++storage.version;
  if (state->view) {
    state->view->cached = value;
    state->view->cachedVersion = storage.version;
  }
}

Tensor Tensor::derive(OpenLayout layout, std::function<Value(Value)> read,
                      std::function<Value(Value, Value)> writeBack) const {
  int64_t depth = state->view ? state->view->depth + 1 : 1;
  require(depth <= maxViewDepth,
          "views are made of views more than " + llvm::Twine(maxViewDepth) + " deep");
  auto view =
      std::make_shared<View>(View{state->view, depth, std::move(read), std::move(writeBack)});
  Tensor result(std::make_shared<State>(State{state->storage, std::move(view), std::move(layout)}));
  // Reading now puts the op in the layer that made the view.
  result.read();
  return result;
}

Tensor Tensor::reshaped(const Sizes &target) const {
  GraphBuilder &g = state->storage->g;
  checkShape(target);
  if (!assumeEqual(target.count(), sizes().count()))
    throw Error("a tensor of shape " + sizes().format() + " cannot be viewed as " +
                target.format());
  return derive(
      layout().reshaped(target).value_or(OpenLayout::rowMajor(target)),
      [&g, target](Value x) { return g.reshape(x, target); },
      [&g](Value x, Value update) { return g.reshape(update, sizesOf(x)); });
}

Tensor Tensor::transposed(Dims permutation) const {
  GraphBuilder &g = state->storage->g;
  Shape order(permutation), identity = identityPermutation(rank());
  require(std::is_permutation(order.begin(), order.end(), identity.begin(), identity.end()),
          "the dimensions are no permutation of those of a tensor of shape " + sizes().format());
  return derive(
      layout().transposed(order), [&g, order](Value x) { return g.transpose(x, order); },
      [&g, order](Value, Value update) { return g.transpose(update, invertPermutation(order)); });
}

Tensor Tensor::sliced(int64_t dim, Extent start, Extent size, int64_t step) const {
  GraphBuilder &g = state->storage->g;
  require(dim < rank(), "a scalar cannot be sliced");
  Extent extent = sizes()[dim];
  if (!assumeAtMost(0, start) || !assumeAtMost(0, size) || step <= 0 ||
      !assumeAtMost(start, extent) || !assumeAtMost(size, ceilDiv(extent - start, step)))
    throw Error(formatExtent(size) + " positions from " + formatExtent(start) +
                " on do not fit a dimension of size " + formatExtent(extent));
  if (size.most() <= 1)
    step = 1;
  if (size == 0)
    start = 0;
  return derive(
      layout().sliced(dim, start, size, step),
      [=, &g](Value x) { return g.slice(x, dim, start, size, step); },
      [=, &g](Value x, Value update) {
        if (size == 0 || size == extent)
          return size == 0 ? x : update;
        return g.insertSlice(x, update, dim, start, step);
      });
}

Tensor Tensor::expanded(const Sizes &target) const {
  GraphBuilder &g = state->storage->g;
  checkShape(target);
  if (!broadcastsTo(sizes(), target))
    throw Error("a tensor of shape " + sizes().format() + " cannot be expanded to " +
                target.format());
  return derive(
      layout().broadcastTo(target), [&g, target](Value x) { return g.broadcast(x, target); },
      [&g](Value x, Value update) {
        require(sizesOf(x).count() == sizesOf(update).count(),
                "an expanded tensor is changed in place; clone() it first");
        return g.reshape(update, sizesOf(x));
      });
}

Tensor Tensor::detached() const {
  GraphBuilder &g = state->storage->g;
  return derive(
      layout(), [&g](Value x) { return compose::detach({g, x}); },
      [&g](Value x, Value update) { return compose::changedUnseen({g, x}, {g, update}); });
}

/// The view of the elements at `positions` in this tensor's row-major order.
Tensor Tensor::picked(const OpenLayout &positions, OpenLayout layout) const {
  GraphBuilder &g = state->storage->g;
  Extent count = sizes().count();
  checkWithin(positions, count);
  Tensor flat = reshaped({count});

  Shape order = positions.order();
  if (OpenLayout sorted = positions.transposed(order); sorted.isRowMajor()) {
    Tensor view = flat.sliced(0, positions.offset, sorted.shape.count())
                      .reshaped(sorted.shape)
                      .transposed(invertPermutation(order));
    view.state->layout = std::move(layout);
    return view;
  }

  auto writeBack = [&g, positions](Value x, Value update) {
    int64_t count = countOf(x);
    require(count <= maxTableEntries, "the tensor is too large to change through such a view");
    std::vector<int64_t> sources(count, -1);
    int64_t next = 0;
    forEachRun(fixedLayout(positions), [&](Dims offsets, int64_t length, Dims steps) {
      for (int64_t i = 0; i < length; ++i)
        require(std::exchange(sources[offsets[0] + i * steps[0]], next++) < 0,
                "a view that overlaps itself is changed in place; clone() it first");
    });
    compose::Expr source(g, g.intConstant({count}, sources));
    return g.where(source < 0, x, g.take(g.reshape(update, {next}), 0, source));
  };
  return flat.derive(
      std::move(layout),
      [&g, positions](Value x) { return g.take(x, 0, positionsOf(g, positions)); }, writeBack);
}

Tensor Tensor::ofStorage(const OpenLayout &target) const {
  const OpenLayout &whole = state->storage->layout;
  Tensor first(std::make_shared<State>(State{state->storage, nullptr, whole}));
  return first.transposed(whole.order()).picked(target, target);
}

Tensor Tensor::restrided(llvm::function_ref<OpenLayout(const OpenLayout &)> restride) const {
  return picked(restride(OpenLayout::rowMajor(sizes())), restride(layout()));
}

} // namespace tcc::aten
