#include "compiler/lowering/Describe.h"

#include "dialect/Anchors.h"
#include "dialect/ShapeOps.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using namespace mlir;

namespace tcc {
namespace {

std::string describeOp(FusedOp fused) {
  Anchor anchor = fused.getAnchor();
  if (anchor) {
    std::string name = anchor->getName().stripDialect().str();
    if (!isChannelwise(anchor) || !anchor.getProductShape())
      return name;
    return isa<Product>(*anchor) ? "depthwise" : "depthwise_" + name;
  }
  if (fused.isCopy())
    return "copy";
  return fused.getOps<GatherOp>().empty() ? "elementwise" : "gather";
}

} // namespace

std::string describeSchedule(FusedOp fused) {
  std::string text;
  if (WinogradAttr winograd = fused.getWinogradAttr())
    text = llvm::formatv("winograd {0}x{0}, {1} tiles x {2} filters{3}, ", winograd.getSize(),
                         winograd.getStrip() * winograd.getBand(), winograd.getFilters(),
                         winograd.getShared() ? ", shared" : "");
  if (RegisterTileAttr tile = fused.getTileAttr())
    text += llvm::formatv("tile {0}x{1}", tile.getRows(), tile.getColumns());
  return text;
}

LayerAttr describeLayer(Operation *op) {
  SmallVector<std::string> ops, schedules;
  if (auto chain = dyn_cast<ChainOp>(op))
    schedules.push_back("blocks of " + chain.getBlock().format());
  int64_t flops = 0;
  op->walk([&](FusedOp fused) {
    ops.push_back(describeOp(fused));
    if (std::string schedule = describeSchedule(fused); !schedule.empty())
      schedules.push_back(schedule);
    if (Anchor anchor = fused.getAnchor(); anchor && anchor.getProductShape())
      flops += 2 * typicalCountOf(fused.getValue()) * countSteps(anchor);
  });
  Builder builder(op);
  return LayerAttr::get(op->getContext(), builder.getStringAttr(getLayerName(op->getLoc())),
                        builder.getStringAttr(ops.empty() ? "copy" : llvm::join(ops, "+")),
                        builder.getStringAttr(llvm::join(schedules, ", ")), flops);
}

} // namespace tcc
