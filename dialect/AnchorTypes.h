#pragma once

// What passes and anchors tell each other, through the interfaces of Interfaces.td.

#include "dialect/Layout.h"

namespace tcc {

/// A rectangular part of a tensor.
struct Box {
  Sizes start;
  Sizes size;

  static Box whole(const Sizes &shape) { return {Sizes::repeat(shape.size(), 0), shape}; }
  /// The block at `position` when `shape` is cut into blocks of `block`.
  static Box blockOf(const Sizes &shape, const Sizes &block, const Sizes &position);

  /// The part of a tensor of `shape` that broadcasts to this box, with its last `kept` dimensions
  /// left whole.
  Box broadcastFrom(const Sizes &shape, int64_t kept = 0) const;
  /// This box, with the range that `other` has in `otherDim` as its range in `dim`.
  Box withRange(int64_t dim, const Box &other, int64_t otherDim) const;
  bool operator==(const Box &) const = default;
};

struct ChannelDims {
  int64_t input;
  int64_t result;
  /// In the weights: the dimension that meets the input's channels, and that of the filters.
  int64_t summed;
  int64_t filters;
};

/// The result of a product at its typical extents, and what bears on its tile.
struct ProductShape {
  /// Rows that lie evenly spaced, so that a tile can span them.
  int64_t rows;
  int64_t columns;
  int64_t steps;
  int64_t elementBytes = 4;
  int64_t rowStrideBytes = 0;
  /// Set when a step multiplies words of such narrow elements.
  std::optional<DType> wordsOf;
  bool hasOpenRows = false;
  /// Set when open rows are so few that most tiles lie at a padded border, and have few rows.
  bool hasShortRows = false;
  /// For weights that come packed: the columns of a panel, which a tile must divide, and the
  /// registers that one vector of them takes in a step.
  int64_t panelColumns = 0;
  int64_t weightRegisters = 1;
  /// See `tcc.dot`.
  bool hasSmallPairs = false;
};

inline constexpr std::array<int64_t, 4> channelsLast = {0, 2, 3, 1};

/// Where the operands of an anchor lie in memory. They are numbered as the anchor's own.
class Arrangement {
public:
  virtual ~Arrangement() = default;

  virtual const OpenLayout &layoutOf(unsigned operand) = 0;
  virtual bool isConstant(unsigned operand) = 0;
  /// Gives the anchor a copy of the operand, whose dimensions lie in `order`.
  virtual void copy(unsigned operand, Dims order) = 0;
  /// The order of whichever input of the region moves the most data, broadcast to `space`.
  virtual Shape followInputs(const Sizes &space) = 0;
};

} // namespace tcc
