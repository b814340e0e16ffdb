#pragma once

#include "compiler/lowering/Region.h"

namespace tcc {

/// How each anchor becomes the body of a kernel.
class AnchorLowerings {
public:
  using Lowering = void (*)(LinalgBuilder &b, BoundRegion &region);

  /// Null for an anchor that has none.
  static Lowering find(mlir::Operation *anchor);

  template <typename... Ops>
  void add(Lowering lowering) {
    (table.try_emplace(mlir::TypeID::get<Ops>(), lowering), ...);
  }

private:
  AnchorLowerings();

  llvm::DenseMap<mlir::TypeID, Lowering> table;
};

// Each family of ops has a file that adds its own.
void addAttentionLowerings(AnchorLowerings &lowerings);
void addConvLowerings(AnchorLowerings &lowerings);
void addLinearLowerings(AnchorLowerings &lowerings);
void addPackedLowerings(AnchorLowerings &lowerings);
void addPoolLowerings(AnchorLowerings &lowerings);
void addReduceLowerings(AnchorLowerings &lowerings);
void addScatterLowerings(AnchorLowerings &lowerings);
void addShapeLowerings(AnchorLowerings &lowerings);
void addSortLowerings(AnchorLowerings &lowerings);
void addSuppressLowerings(AnchorLowerings &lowerings);

} // namespace tcc
