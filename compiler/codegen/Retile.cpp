#include "compiler/codegen/Alternatives.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "dialect/Anchors.h"
#include "dialect/ConvOps.h"
#include "dialect/Forms.h"
#include "dialect/RegionOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_RETILEPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Zero if the weights are not packed.
int64_t panelColumnsOf(FusedOp fused) {
  auto packed = fused.getAnchor()->getOperand(1).getDefiningOp<UnpackOp>();
  return packed ? shapeOf(packed.getInput()).back() : 0;
}

/// Keeps the size and the blocks of filters, which are in the weights' form.
TileChoice retileWinograd(FusedOp fused, const Machine &machine) {
  WinogradAttr packed = fused.getWinogradAttr();
  ConvShape shape = ConvShape::of(fused.getAnchor());
  if (auto op = dyn_cast<CorrelateOp>(*fused.getAnchor()))
    return chooseTile({packed.getBand(), packed.getFilters(), countSteps(op) / 16}, machine,
                      {.panelColumns = packed.getFilters()});
  WinogradChoice own = chooseWinograd(shape, packed.getSize(), machine);
  fused.setWinogradAttr(WinogradAttr::get(fused.getContext(), packed.getSize(), own.strip, own.band,
                                          packed.getFilters(), own.shared));
  ProductShape product{own.band * own.strip, packed.getFilters(), shape.channels};
  product.rowStrideBytes = shape.channels * 4;
  product.hasOpenRows = shape.isOpen;
  int64_t columns = panelColumnsOf(fused);
  return chooseTile(product, machine, {.panelColumns = columns ? columns : packed.getFilters()});
}

TileChoice retile(FusedOp fused, const Machine &machine) {
  if (fused.getWinogradAttr())
    return retileWinograd(fused, machine);
  Operation *anchor = fused.getAnchor();
  RegisterTileAttr wide = fused.getTileAttr();
  ProductShape shape = *fused.getAnchor().getProductShape();
  if (isChannelwise(anchor) && isa<CorrelateOp>(anchor))
    return chooseSummingTile(extentOf(anchor->getResult(0), 1).fixed(), machine);
  if (isChannelwise(anchor) || fused.getSpansGroups())
    return chooseChannelwiseTile(wide.getLanes(), getWindow(anchor, 1).kernel, shape.elementBytes,
                                 machine);
  shape.hasSmallPairs = fused.getSmallPairs();
  return chooseTile(shape, machine, {.panelColumns = panelColumnsOf(fused)});
}

struct Retile : impl::RetilePassBase<Retile> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Ordered)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    getOperation().walk([&](FusedOp fused) {
      fused->removeDiscardableAttr(chainWish);
      if (!fused.getTileAttr())
        return;
      TileChoice tile = retile(fused, machine);
      fused.setTileAttr(RegisterTileAttr::get(&getContext(), tile.rows, tile.vectors, tile.lanes));
    });
  }
};

} // namespace
} // namespace tcc
