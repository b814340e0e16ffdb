#pragma once

#include "compiler/codegen/Nest.h"
#include "compiler/target/Target.h"

namespace tcc {

/// How many terms of a widening sum are added in their own type, to share the cost of widening.
inline constexpr int64_t mostNarrowTerms = 8;

/// How a row loop is cut into parts if its length, or its padding, is known only at run time.
struct RowCuts {
  bool isOpen = false;
  /// The rows of the first and of the last tile, which know their padding. Zero if there is none.
  int64_t first = 0, last = 0;
  /// One if the loop is long enough for those two. Otherwise zero, and each row finds its own
  /// padding.
  Extent hasEdges = 1;
  /// The rows between them, and their parts. A part takes the largest tiles of `sizes` that fit.
  Extent middle, parts;
  Shape sizes;

  Extent count() const { return parts + hasEdges * ((first > 0) + (last > 0)); }
};

/// How a nest is cut into register tiles, and those into tasks.
///
/// Tiles are numbered along two axes. The row axis is the row loop with the loops around it; the
/// column axis is the vector loop, if parallel, with the loops that select other weights. A task
/// takes a block of each axis.
struct Tiling {
  /// Either may be -1, for none.
  int64_t rowLoop = -1;
  int64_t vectorLoop = -1;
  int64_t rows = 1;
  int64_t vectors = 1;
  int64_t lanes = 1;
  /// Whether the lanes hold parts of one sum, and not different results.
  bool reducesLanes = false;
  /// How many vectors go through the final formula side by side.
  int64_t interleave = 1;
  /// A long formula has too few registers beside the accumulators, so it runs in a loop over them.
  bool rollsEpilogue = false;

  Shape outerRowLoops, outerColumnLoops;
  RowCuts cuts;
  Extent rowTiles = 1, columnTiles = 1;
  /// The tasks, from the outermost factor on: the parts of a block share its columns.
  Extent rowBlocks = 1, columnBlocks = 1, rowParts = 1;
  /// Whether a panel of weights meets all the rows of a block before the next one is read.
  bool columnsOutside = false;

  /// Whether the first factor comes from far away, a run of rows at a time.
  bool prefetchesRows = false;

  int64_t columns() const { return vectors * lanes; }
};

int64_t elementBytes(const Access &access);

/// Whether the access is to a buffer that the second-level cache will not have kept.
bool isFar(const Access &access, const Machine &machine);

/// With `parallel`, the nest is a whole kernel and is split into tasks.
Tiling chooseTiling(const Nest &nest, const Machine &machine, bool parallel);

} // namespace tcc
