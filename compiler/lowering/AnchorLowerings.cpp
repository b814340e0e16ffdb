#include "compiler/lowering/AnchorLowerings.h"

namespace tcc {

AnchorLowerings::AnchorLowerings() {
  addAttentionLowerings(*this);
  addConvLowerings(*this);
  addLinearLowerings(*this);
  addPackedLowerings(*this);
  addPoolLowerings(*this);
  addReduceLowerings(*this);
  addScatterLowerings(*this);
  addShapeLowerings(*this);
  addSortLowerings(*this);
  addSuppressLowerings(*this);
}

AnchorLowerings::Lowering AnchorLowerings::find(mlir::Operation *anchor) {
  static const AnchorLowerings all;
  return all.table.lookup(anchor->getName().getTypeID());
}

} // namespace tcc
