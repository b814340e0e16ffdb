#include "compiler/lowering/AnchorLowerings.h"

namespace tcc {

AnchorLowerings::AnchorLowerings() {
  addAttentionLowerings(*this);
  addConvLowerings(*this);
  addLinearLowerings(*this);
  addPoolLowerings(*this);
  addReduceLowerings(*this);
  addShapeLowerings(*this);
}

AnchorLowerings::Lowering AnchorLowerings::find(mlir::Operation *anchor) {
  static const AnchorLowerings all;
  return all.table.lookup(anchor->getName().getTypeID());
}

} // namespace tcc
