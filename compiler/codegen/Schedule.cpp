#include "compiler/codegen/Alternatives.h"
#include "compiler/codegen/Dots.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/WeightNames.h"
#include "compiler/lowering/Describe.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/Forms.h"
#include "dialect/Liberties.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_SCHEDULEPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Winograd may add this many times the weights' size, and this many bytes besides.
constexpr double weightGrowth = 1.35;
constexpr int64_t freeBytes = 256 << 10;
/// It must promise to be this much faster, since its estimate is the less certain one.
constexpr double leastSpeedUp = 1.05;

/// A convolution or matrix product, and what has been chosen for it.
struct Layer : ProductSchedule {
  FusedOp op;
  double cycles = 0;
  int64_t weightBytes = 0;
  /// Set if the cost model chose the tile, so that it has alternatives.
  std::optional<ProductShape> shape;
  /// Whether a vector holds the filters of several groups.
  bool spansGroups = false;

  OpOperand &weights() { return weightsOf(op); }
};

template <typename Op>
bool suitsWinograd(Op op) {
  return op && !isExact(op) && dtypeOf(op.getInput()) == DType::F32 && op.getGroups() == 1 &&
         op.getWindow(0).kernel == 3 && op.getWindow(1).kernel == 3 &&
         op.getStride() == Dims{1, 1} && op.getDilation() == Dims{1, 1} &&
         *llvm::max_element(op.getPadding()) <= 2;
}

std::optional<ConvShape> shapeForWinograd(Layer &layer) {
  auto conv = dyn_cast<Conv2dOp>(*layer.op.getAnchor());
  if (!suitsWinograd(conv))
    return std::nullopt;
  std::optional<HostTensor> weights = getConstantView(layer.weights().get());
  if (weights && !isModerate(*weights))
    return std::nullopt;
  ConvShape shape = ConvShape::of(conv);
  return std::min(shape.channels, shape.filters) >= 8 ? std::optional(shape) : std::nullopt;
}

class Scheduler {
public:
  Scheduler(const Machine &machine, bool allowWinograd, bool narrowPanels)
      : machine(machine), allowWinograd(allowWinograd), narrowPanels(narrowPanels) {}

  void run(Block &graph) {
    std::vector<Layer> layers;
    for (FusedOp fused : graph.getOps<FusedOp>())
      if (Anchor anchor = fused.getAnchor(); anchor && anchor.getProductShape())
        layers.push_back(scheduleDirect(fused));
    if (allowWinograd)
      spendOnWinograd(layers);
    for (Layer &layer : layers) {
      if (Attribute wish = layer.op->getDiscardableAttr(scheduleWish))
        grant(wish, layer);
      apply(layer);
    }
    for (Layer &layer : layers)
      earlier.try_emplace(identify(layer), layer);
  }

private:
  /// Products of the same weights and the same size per sample, as a layer has in the functions
  /// for different batches, are scheduled so that one packed form serves them.
  using Identity = std::pair<StringAttr, Type>;

  Identity identify(Layer &layer) {
    Value result = layer.op.getValue();
    return {names.nameOf(layer.weights().get()),
            typeLike(result, sizesOf(result).takeBack(hasWindows(layer.op.getAnchor()) ? 3 : 1))};
  }

  const Layer *findEarlier(Layer &layer) {
    auto found = earlier.find(identify(layer));
    return found == earlier.end() || !found->first.first ? nullptr : &found->second;
  }

  bool hasNarrowGroups(Layer &layer) const {
    auto conv = dyn_cast<Conv2dOp>(*layer.op.getAnchor());
    if (!conv || dtypeOf(conv.getInput()) != DType::F32 || !getConstantView(layer.weights().get()))
      return false;
    int64_t channels = extentOf(conv.getInput(), 1).typical(), width = channels / conv.getGroups();
    return extentOf(conv, 1) == channels && channels >= 16 && llvm::isPowerOf2_64(width) &&
           width * conv.getStride()[1] < machine.vectorBytes / 4;
  }

  Layer scheduleDirect(FusedOp fused) {
    Layer layer{{}, fused};
    Operation *anchor = fused.getAnchor();
    ProductShape shape = *fused.getAnchor().getProductShape();
    layer.weightBytes = typicalBytesOf(anchor->getOperand(1));
    if (!isa<Product>(anchor)) {
      if (isChannelwise(anchor))
        layer.tile = chooseSummingTile(extentOf(anchor->getResult(0), 1).fixed(), machine);
      else if (shape.columns > 1)
        layer.tile = chooseTile(layer.shape.emplace(shape), machine);
      if (auto op = dyn_cast<CorrelateOp>(anchor);
          allowWinograd && suitsWinograd(op) &&
          (op.getBands() == 1 || shapeOf(op.getGradient())[2] % (4 * op.getBands()) == 0))
        layer.winograd = chooseWinogradGradient(ConvShape::of(op), op.getParts(), machine);
      return layer;
    }
    if (isChannelwise(anchor) || hasNarrowGroups(layer)) {
      layer.spansGroups = !isChannelwise(anchor);
      if (!prefersPlanes(anchor))
        layer.tile =
            chooseChannelwiseTile(extentOf(fused.getValue(), 1).typical(),
                                  getWindow(anchor, 1).kernel, shape.elementBytes, machine);
      return layer;
    }
    int64_t contiguousSteps = typicalShapeOf(anchor->getOperand(1))[channelDimsOf(anchor).summed];
    int64_t lanes = machine.vectorBytes / shape.elementBytes;
    if (shape.columns == 1 ||
        (!shape.wordsOf && 2 * shape.columns < lanes && contiguousSteps >= 2 * lanes))
      return layer;
    if (std::optional<HostTensor> weights = getConstantView(layer.weights().get());
        weights && shape.wordsOf == DType::U8)
      shape.hasSmallPairs = hasSmallPairs(*weights, channelDimsOf(anchor).summed);
    layer.shape = shape;
    const Layer *twin = findEarlier(layer);
    layer.tile = chooseTile(shape, machine, {.vectors = twin ? twin->tile.vectors : 0});
    double repeats =
        static_cast<double>(typicalCountOf(fused.getValue())) / (shape.rows * shape.columns);
    layer.cycles =
        withStreaming(layer.tile.cyclesPerStep * shape.steps * repeats, layer.weightBytes);
    return layer;
  }

  /// Weights that are no constants take no room in the library, but time on every run.
  void considerTransformingWeights(Layer &layer, const ConvShape &shape) {
    for (int64_t size : {2, 4}) {
      WinogradChoice choice = chooseWinograd(shape, size, machine);
      choice.cycles += withStreaming(0, choice.weightBytes);
      if (shape.filters % choice.filters == 0 && choice.cycles < layer.cycles / leastSpeedUp)
        std::tie(layer.winograd, layer.cycles) = std::pair(choice, choice.cycles);
    }
  }

  void spendOnWinograd(std::vector<Layer> &layers) {
    struct Offer {
      Layer *layer;
      WinogradChoice choice;

      double gain() const { return layer->cycles / leastSpeedUp - choice.cycles; }
      int64_t cost() const { return choice.weightBytes - layer->weightBytes; }
      double value() const { return gain() / std::max<int64_t>(cost(), 1); }
    };
    std::vector<Offer> offers;
    double budget = freeBytes;
    for (Layer &layer : layers) {
      if (getConstantView(layer.weights().get()) && layer.weights().get().hasOneUse())
        budget += weightGrowth * layer.weightBytes;
      std::optional<ConvShape> shape = shapeForWinograd(layer);
      if (!shape)
        continue;
      if (!getConstantView(layer.weights().get())) {
        considerTransformingWeights(layer, *shape);
        continue;
      }
      if (const Layer *twin = findEarlier(layer)) {
        if (twin->winograd)
          layer.winograd = chooseWinograd(*shape, twin->winograd->size, machine,
                                          {twin->winograd->tile.vectors, twin->winograd->filters});
        continue;
      }
      for (int64_t size : {2, 4})
        offers.push_back({&layer, chooseWinograd(*shape, size, machine)});
    }
    while (true) {
      llvm::erase_if(offers, [](const Offer &offer) { return offer.gain() <= 0; });
      const Offer *best = nullptr;
      for (const Offer &offer : offers)
        if (offer.cost() <= budget && (!best || offer.value() > best->value()))
          best = &offer;
      if (!best)
        return;
      budget -= best->cost();
      best->layer->winograd = best->choice;
      best->layer->cycles = best->choice.cycles;
      best->layer->weightBytes = best->choice.weightBytes;
    }
  }

  void grant(Attribute wish, Layer &layer) {
    std::vector<ProductSchedule> all{layer};
    // Weights that are transformed in each call must fill their blocks.
    if (layer.shape && (!layer.winograd || getConstantView(layer.weights().get())))
      all =
          alternativesTo(layer, *layer.shape, shapeForWinograd(layer), machine, findEarlier(layer));
    auto choose = [&](const ProductSchedule &schedule) {
      static_cast<ProductSchedule &>(layer) = schedule;
      apply(layer);
      return StringAttr::get(wish.getContext(), describeSchedule(layer.op));
    };
    auto rank = dyn_cast<IntegerAttr>(wish);
    size_t chosen =
        rank ? rank.getInt()
             : llvm::find_if(all, [&](auto &x) { return choose(x) == wish; }) - all.begin();
    layer.op->setDiscardableAttr(scheduleWish, choose(all[chosen < all.size() ? chosen : 0]));
  }

  void apply(Layer &layer) const {
    FusedOp fused = layer.op;
    MLIRContext *context = fused.getContext();
    const auto &winograd = layer.winograd;
    TileChoice tile = winograd ? winograd->tile : layer.tile;
    if (tile.rows > 0)
      fused.setTileAttr(RegisterTileAttr::get(context, tile.rows, tile.vectors, tile.lanes));
    fused.removeWinogradAttr();
    if (winograd)
      fused.setWinogradAttr(WinogradAttr::get(context, winograd->size, winograd->strip,
                                              winograd->band, winograd->filters, winograd->shared));
    fused.setSpansGroups(layer.spansGroups);
    fused.setNarrowPanels(narrowPanels && tile.vectors > 1);
    fused.setSmallPairs(layer.shape && layer.shape->hasSmallPairs);
  }

  const Machine &machine;
  bool allowWinograd, narrowPanels;
  DenseMap<Identity, Layer> earlier;
  WeightNames names;
};

struct Schedule : impl::SchedulePassBase<Schedule> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Ordered)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    Scheduler scheduler(machine, winograd, narrowPanels);
    forEachGraph(getOperation(), [&](Block &graph) { scheduler.run(graph); });
  }
};

} // namespace
} // namespace tcc
