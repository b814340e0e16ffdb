#pragma once

#include "compiler/target/Target.h"
#include "dialect/AnchorTypes.h"

namespace tcc {

/// A register tile for a product, and the cycles that one step of its reduction takes over the
/// whole result.
struct TileChoice {
  int64_t rows = 0;
  int64_t vectors = 0;
  int64_t lanes = 0;
  double cyclesPerStep = 0;

  int64_t columns() const { return vectors * lanes; }
};

/// What weights that are packed already leave open.
struct PackedFor {
  /// Set when they are packed for this many vectors.
  int64_t vectors = 0;
  /// Set when they are packed for a wider machine, in panels that the tile must divide.
  int64_t panelColumns = 0;
};

TileChoice chooseTile(const ProductShape &shape, const Machine &machine, PackedFor packed = {});

/// For a convolution with one filter per channel, whose window is `taps` wide.
TileChoice chooseChannelwiseTile(int64_t channels, int64_t taps, int64_t elementBytes,
                                 const Machine &machine);

/// For the gradient of a depthwise convolution's weights, whose taps share no loads.
TileChoice chooseSummingTile(int64_t channels, const Machine &machine);

/// The widest useful vector, up to the machine's, for `extent` elements.
int64_t chooseLanes(int64_t extent, int64_t elementBytes, const Machine &machine);

/// A 3x3 convolution of stride one.
struct ConvShape {
  /// The typical extents, and whether any of them is open.
  int64_t images, height, width, channels, filters;
  bool isOpen = false;

  static ConvShape of(mlir::Operation *conv);
};

struct WinogradChoice {
  int64_t size = 0;
  int64_t strip = 0;
  int64_t band = 0;
  int64_t filters = 0;
  bool shared = false;
  TileChoice tile;
  int64_t weightBytes = 0;
  double cycles = 0;
};

/// What is not left to the cost model.
struct WinogradWishes {
  /// These two decide the form of the weights.
  int64_t vectors = 0, filters = 0;
  std::optional<bool> shared;
  /// Scales the tiles of a band.
  double band = 1;
};

WinogradChoice chooseWinograd(const ConvShape &shape, int64_t size, const Machine &machine,
                              WinogradWishes wishes = {});

/// The same for the gradient of its weights, if that pays and the points of all tiles fit in
/// memory. Here `band` counts the channels of a task.
std::optional<WinogradChoice> chooseWinogradGradient(const ConvShape &shape, int64_t parts,
                                                     const Machine &machine);

/// The cycles that weights take to arrive from memory.
double streamingCycles(int64_t weightBytes);
/// The cycles of a layer that computes for `cycles` while its weights stream from memory.
double withStreaming(double cycles, int64_t weightBytes);

} // namespace tcc
