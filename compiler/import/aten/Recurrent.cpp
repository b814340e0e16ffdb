#include "compiler/import/compose/Recurrent.h"
#include "compiler/import/aten/Families.h"
#include "compiler/import/aten/ScriptFamilies.h"
#include "compiler/import/compose/Training.h"

namespace tcc::aten {
namespace {

using compose::Cell;
using compose::RecurrentLayer;
using compose::RecurrentResult;

struct Kind {
  const char *name;
  Cell cell;
  bool usesRelu = false;
};

RecurrentLayer makeLayer(GraphBuilder &g, const Kind &kind) {
  RecurrentLayer layer{.cell = kind.cell};
  if (kind.usesRelu)
    layer.candidate = [&g](Value x) { return g.create<ReluOp>(x); };
  return layer;
}

/// The hidden state, and for an LSTM also the cell.
std::vector<Tensor> statesOf(const Call &c, const Kind &kind, int64_t rank) {
  std::vector<Tensor> states =
      kind.cell == Cell::Lstm ? c.tensors("hx") : std::vector{c.tensor("hx")};
  require(states.size() == (kind.cell == Cell::Lstm ? 2 : 1), "an LSTM needs two states");
  for (const Tensor &state : states)
    require(state.rank() == rank && c.self().rank() == rank,
            "the input and the state must have " + llvm::Twine(rank) + " dimensions");
  return states;
}

Object runCell(const Call &c, const Kind &kind) {
  std::vector<Tensor> states = statesOf(c, kind, 2);
  DType dtype = c.self().dtype();
  RecurrentLayer layer = makeLayer(c.g, kind);
  layer.inputWeight = c.value("w_ih");
  layer.stateWeight = c.value("w_hh");
  layer.inputBias = c.valueAs("b_ih", dtype);
  layer.stateBias = c.valueAs("b_hh", dtype);
  layer.initialState = states.front().read();
  if (kind.cell == Cell::Lstm)
    layer.initialCell = states.back().read();
  RecurrentResult result = compose::recurrent(c.g, c.g.unsqueeze(c.value("input"), 0), layer);
  if (kind.cell == Cell::Lstm)
    return Object::List{result.finalState, result.finalCell};
  return result.finalState;
}

Object runLayers(const Call &c, const Kind &kind) {
  GraphBuilder &g = c.g;
  std::vector<Tensor> states = statesOf(c, kind, 3), weights = c.tensors("params");
  int64_t directions = c.flag("bidirectional") ? 2 : 1, count = states.front().sizes()[0].fixed();
  bool hasBiases = c.flag("has_biases");
  bool hasProjection = states.front().sizes()[2] != states.back().sizes()[2];
  require(count > 0 && count % directions == 0 && count / directions == c.integer("num_layers") &&
              weights.size() == count * (2 + 2 * hasBiases + hasProjection),
          "the weights and states do not fit the number of layers");

  Value x = c.flag("batch_first") ? g.swapDims(c.value("input"), 0, 1) : c.value("input");
  auto weight = weights.begin();
  llvm::SmallVector<Value> outputs, finalStates, finalCells;
  for (int64_t i = 0; i < count; ++i) {
    auto initial = [&](const Tensor &all) { return g.squeeze(g.slice(all.read(), 0, i, 1), {0}); };
    RecurrentLayer layer = makeLayer(g, kind);
    layer.reverse = i % directions == 1;
    layer.inputWeight = (weight++)->read();
    layer.stateWeight = (weight++)->read();
    if (hasBiases) {
      layer.inputBias = (weight++)->read();
      layer.stateBias = (weight++)->read();
    }
    if (hasProjection)
      layer.projection = (weight++)->read();
    layer.initialState = initial(states.front());
    if (kind.cell == Cell::Lstm)
      layer.initialCell = initial(states.back());

    require(assumeAtMost(1, extentOf(x, 0)), "the sequence has no steps");
    RecurrentResult result = compose::recurrent(g, x, layer);
    finalStates.push_back(g.unsqueeze(result.finalState, 0));
    if (kind.cell == Cell::Lstm)
      finalCells.push_back(g.unsqueeze(result.finalCell, 0));
    outputs.push_back(result.outputs);
    if (outputs.size() < directions)
      continue;
    x = g.concat(std::exchange(outputs, {}), 2);
    if (c.flag("train") && i + 1 < count)
      x = compose::dropout({g, x}, c.real("dropout"));
  }

  Object::List results{c.flag("batch_first") ? g.swapDims(x, 0, 1) : x, g.concat(finalStates, 0)};
  if (kind.cell == Cell::Lstm)
    results.emplace_back(g.concat(finalCells, 0));
  return results;
}

} // namespace

void addRecurrentOps(Table &table) {
  table.startFamily("Recurrent layers");
  for (Kind kind : {Kind{"lstm", Cell::Lstm}, Kind{"gru", Cell::Gru}, Kind{"rnn_tanh", Cell::Plain},
                    Kind{"rnn_relu", Cell::Plain, true}}) {
    std::string name = kind.name;
    table.add(name + "(input, hx, list params, bool has_biases, num_layers, dropout, train, "
                     "bidirectional, batch_first)",
              [=](const Call &c) { return runLayers(c, kind); });
    table.add(name + "_cell(input, hx, w_ih, w_hh, b_ih=None, b_hh=None)",
              [=](const Call &c) { return runCell(c, kind); });
  }
}

} // namespace tcc::aten
