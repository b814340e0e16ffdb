#pragma once

#include "compiler/codegen/Lanes.h"
#include "compiler/codegen/Tiling.h"

#include <map>

namespace tcc {

/// What the code of a nest's tiles is built from.
struct TileContext {
  LoopBuilder &b;
  const Nest &nest;
  const Tiling &tiling;
  const Machine &machine;
};

/// One vector of the tile at one step of the reduction.
struct Cell {
  /// Added to the loops' variables.
  Shape shift;
  int64_t active;
  size_t accumulator;
  /// See `Lanes`.
  mlir::Value limit;
};

/// Computes cells at one position of the loops, in code without branches that loads each address
/// once.
class CellEmitter : TileContext {
public:
  using Value = mlir::Value;
  using Values = LoopBuilder::Values;

  /// Up to `rows` rows may be read ahead of their turn.
  CellEmitter(const TileContext &context, llvm::ArrayRef<Value> position, int64_t width,
              int64_t rows = 0)
      : TileContext(context), position(position), width(width), rows(rows) {}

  /// The results of `formula` for each cell, where `given` has its value of `argument`. The cells
  /// take turns at each op, so that one's latency hides behind the others' work.
  llvm::SmallVector<Values> evaluate(mlir::Block *formula, llvm::ArrayRef<Cell> cells,
                                     Value argument, llvm::ArrayRef<Value> given);
  /// The sum of the narrow terms of some cells, a power of two of them. Added in pairs, equal terms
  /// round nowhere.
  Scalar addInPairs(llvm::ArrayRef<Cell> cells);
  void prefetch(const Access &access, const Cell &cell);
  void store(Value value, const Access &access, const Cell &cell);

  Lanes lanes(const Cell &cell) const {
    return {b, machine, width, cell.active, width > 1 ? cell.limit : nullptr};
  }
  /// How far the cell's first element lies from that of the position.
  Extent shiftOf(const Access &access, const Cell &cell) const;

private:
  Extent laneStride(const Access &access) const;
  Value startOf(const Access &access);
  Scalar offsetOf(const Access &access, const Cell &cell);
  Value load(const Access &access, const Cell &cell);
  void loadTransposed(const Access &access, const Cell &cell);
  Value gather(const Access &access, const Cell &cell, llvm::function_ref<Value(Value)> valueOf);
  Value compute(Value value, mlir::Block *formula, const Cell &cell,
                llvm::DenseMap<Value, Value> &values);

  llvm::ArrayRef<Value> position;
  int64_t width;
  int64_t rows;
  llvm::DenseMap<const Access *, Value> starts;
  /// By the access, the count of active lanes and the shift.
  llvm::DenseMap<std::pair<const Access *, int64_t>, std::map<Extent, Value, Extent::Order>> loaded;
};

} // namespace tcc
