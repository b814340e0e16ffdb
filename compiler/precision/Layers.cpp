#include "compiler/precision/Layers.h"

#include "compiler/precision/NarrowProducts.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "runtime/support/Error.h"
#include "runtime/support/Glob.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tcc {
namespace {

/// With fewer, converting the input costs more than the narrow product saves.
constexpr int64_t fewestFilters = 8;
constexpr int64_t fewestSteps = 16;
/// An f32 vector can span several groups, and a narrow one cannot.
constexpr int64_t floatLanes = 16;
/// An image's planes must be interleaved into words, which costs as much as this many multiply-adds
/// for each element.
constexpr double interleavingCost = 192;
/// On maps of this many pixels, Winograd's algorithm in f32 beats the direct one in bf16.
constexpr int64_t winogradPixels = 24 * 24;

bool suitsWinograd(Conv2dOp conv) {
  return conv.getGroups() == 1 && shapeOf(conv.getWeight()).take_back(2) == Dims{3, 3} &&
         conv.getStride() == Dims{1, 1} && conv.getDilation() == Dims{1, 1} &&
         *llvm::max_element(conv.getPadding()) <= 2 &&
         *llvm::min_element(shapeOf(conv.getWeight()).take_front(2)) >= 32 &&
         sizesOf(conv).takeBack(2).count().typical() >= winogradPixels;
}

bool isSlowerNarrow(Operation *op, const PrecisionOptions &options) {
  bool inBytes = options.type == Precision::Int8;
  auto conv = dyn_cast<Conv2dOp>(op);
  int64_t filters = extentOf(op->getResult(0), channelDimsOf(op).result).fixed();
  if (filters < fewestFilters)
    return true;
  if (isChannelwise(op))
    return !inBytes;
  if (countSteps(op) < fewestSteps)
    return true;
  if (!conv)
    return false;

  int64_t word = inBytes ? 4 : 2, inputs = shapeOf(conv.getWeight())[1];
  if (conv.getGroups() > 1)
    return inputs % word != 0 || filters / conv.getGroups() * word < floatLanes;
  if (inputs > 4)
    return !inBytes && options.winograd && suitsWinograd(conv);
  double usesOfElement =
      static_cast<double>(countOf(conv.getWeight())) / inputs / product(conv.getStride());
  return usesOfElement * (inputs - ceilDiv(inputs, word)) < interleavingCost * inputs;
}

} // namespace

/// An ONNX layer has its node after a slash, and a layer's later calls their number after an @.
bool namesLayer(const std::string &pattern, const std::string &name) {
  return matchesLayer(pattern, name) || matchesLayer(pattern, name.substr(0, name.rfind('/'))) ||
         matchesLayer(pattern, name.substr(0, name.rfind('@')));
}

Filters Filters::of(Operation *product, const HostTensor &weights) {
  Dims shape = weights.shape();
  if (auto conv = dyn_cast<Conv2dOp>(product))
    return {conv.getGroups(), shape[0], shape[1], shape[2] * shape[3], weights.contiguous()};
  shape = shape.take_back(2);
  Layout transposed = weights.layout.reshaped(shape)->transposed({1, 0});
  return {1, shape[1], shape[0], 1, weights.view(transposed).contiguous()};
}

Filters WeightedLayer::filters() const { return Filters::of(product, *getConstantView(weights())); }

int64_t WeightedLayer::channels() const {
  return extentOf(input(), channelDimsOf(product).input).typical();
}

std::vector<WeightedLayer> findLayers(Block &body) {
  std::vector<WeightedLayer> layers;
  llvm::StringMap<int64_t> seen;
  for (Operation &op : body) {
    if (!isa<Product>(op))
      continue;
    WeightedLayer layer{&op, getLayerName(op.getLoc())};
    if (dtypeOf(layer.input()) != DType::F32 || getConstantView(layer.input()) ||
        !getConstantView(layer.weights()) || !cast<Product>(op).sharesWeights())
      continue;
    std::string kind = layer.name + ' ' + formatShape(shapeOf(layer.weights()));
    layer.key = kind + ' ' + std::to_string(seen[kind]++);
    layers.push_back(std::move(layer));
  }
  // Folding gives each use of a small weight its own copy, so only the content tells.
  DenseMap<uint64_t, WeightedLayer *> firstWith;
  for (WeightedLayer &layer : layers) {
    HostTensor weights = *getConstantView(layer.weights());
    uint64_t hash = llvm::xxh3_64bits(
        StringRef(weights.elements<char>(), weights.layout.span() * sizeof(float)));
    if (auto [first, isNew] = firstWith.try_emplace(hash >> 1, &layer); !isNew)
      layer.sharesWeights = first->second->sharesWeights = true;
  }
  return layers;
}

std::string reasonToKeepFloat(const WeightedLayer &layer, const PrecisionOptions &options) {
  if (llvm::any_of(options.keepFloat,
                   [&](const std::string &x) { return namesLayer(x, layer.name); }))
    return "by --keep-float";
  if (isSlowerNarrow(layer.product, options))
    return "for speed";
  if (options.type != Precision::Int8)
    return "";
  if (mayOverflow(layer.product))
    return "as their sums could overflow";
  Filters filters = layer.filters();
  ArrayRef<float> all(filters.values.elements<float>(), filters.values.count());
  return llvm::all_of(all, [](float x) { return std::isfinite(x); })
             ? ""
             : "as their weights are not finite";
}

void checkPatterns(ArrayRef<WeightedLayer> layers, const PrecisionOptions &options) {
  for (const std::string &pattern : options.keepFloat) {
    if (llvm::any_of(layers, [&](const WeightedLayer &x) { return namesLayer(pattern, x.name); }))
      continue;
    std::string message =
        "--keep-float " + quote(pattern) + " matches no convolution or linear layer";
    if (!layers.empty())
      message += "; their names run from " + quote(layers.front().name) + " to " +
                 quote(layers.back().name) + ", and 'tcc bench --layers' lists them";
    throw Error(message);
  }
}

} // namespace tcc
