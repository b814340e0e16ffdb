#include "compiler/calibration/Importance.h"

#include "compiler/calibration/Measurements.h"
#include "compiler/precision/Passes.h"
#include "dialect/LinearOps.h"

#include <numeric>

using namespace mlir;

namespace tcc {

void markImportance(ModuleOp module, const ModelGraphs &simplified, CalibrationData &data,
                    HostCompiler compile) {
  std::vector<WeightedLayer> layers = findLayers(simplified.firstFunction().front());
  std::vector<ChannelStatistics> inputs =
      Measurements(simplified, data, std::move(compile)).inputsOf(layers);
  std::map<std::pair<std::string, int64_t>, Attribute> byLayer;
  for (auto [layer, input] : llvm::zip(layers, inputs)) {
    const std::vector<double> &squares = input.meanSquare;
    double mean = std::reduce(squares.begin(), squares.end()) / static_cast<double>(squares.size());
    // A channel that the samples left silent may speak later.
    constexpr double leastShare = 0.01;
    auto shares = llvm::map_to_vector(
        squares, [&](double x) { return static_cast<float>(x / mean + leastShare); });
    if (mean > 0 && std::isfinite(mean))
      byLayer[{layer.name, layer.channels()}] = DenseF32ArrayAttr::get(module.getContext(), shares);
  }
  module.walk([&](Operation *op) {
    if (!isa<LinearOp, MatmulOp>(op))
      return;
    auto found =
        byLayer.find({getLayerName(op->getLoc()), typicalShapeOf(op->getOperand(0)).back()});
    if (found != byLayer.end())
      op->setAttr(importanceAttr, found->second);
  });
}

} // namespace tcc
