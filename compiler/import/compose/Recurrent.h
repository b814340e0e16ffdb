#pragma once

#include "compiler/import/GraphBuilder.h"

#include <array>
#include <functional>

namespace tcc::compose {

enum class Cell { Plain, Gru, Lstm };

/// One direction of one recurrent layer. Gates are stacked in PyTorch's order: reset, update, new
/// for a GRU, and input, forget, cell, output for an LSTM. Only the two weights are required.
struct RecurrentLayer {
  using Activation = std::function<mlir::Value(mlir::Value)>;

  Cell cell = Cell::Plain;
  /// [gates * hidden, features] and [gates * hidden, state].
  mlir::Value inputWeight, stateWeight;
  mlir::Value inputBias, stateBias;
  /// [batch, state] and [batch, hidden].
  mlir::Value initialState, initialCell;
  /// An LSTM's [state, hidden]. Without it, the state is as wide as a gate.
  mlir::Value projection;
  /// An LSTM's weights from its cell to the input, forget and output gates.
  std::array<mlir::Value, 3> peepholes;
  /// The steps of each sample, as i64. Beyond them, the state stays and the output is zero.
  /// A sample of no steps has a final state of zero.
  mlir::Value lengths;
  bool reverse = false;
  /// Whether a GRU's reset gate scales the product with the state, as in PyTorch, or the state.
  bool resetAfterProduct = true;
  /// Whether an LSTM's forget gate is one less its input gate.
  bool coupleGates = false;
  /// By default sigmoid, tanh and tanh. A plain cell uses `candidate` alone.
  Activation gate, candidate, cellOutput;
  /// If given, it is applied to the input and to each state before their products.
  Activation beforeProduct;
};

struct RecurrentResult {
  /// [steps, batch, state].
  mlir::Value outputs;
  mlir::Value finalState, finalCell;
};

/// Runs the layer over `x`, of [steps, batch, features].
RecurrentResult recurrent(GraphBuilder &g, mlir::Value x, RecurrentLayer layer);

} // namespace tcc::compose
