#include "compiler/import/compose/Recurrent.h"

#include "compiler/import/compose/Control.h"
#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "runtime/support/Error.h"

namespace tcc::compose {
namespace {

using mlir::Value;

int64_t gateCount(Cell cell) { return cell == Cell::Lstm ? 4 : cell == Cell::Gru ? 3 : 1; }

struct State {
  Value hidden;
  Value cell;
};

/// One step, given the input's product with its weight.
class Stepper {
public:
  Stepper(TensorBuilder &b, const RecurrentLayer &layer)
      : b(b), layer(layer), width(shapeOf(layer.stateWeight)[0] / gateCount(layer.cell)) {}

  State step(Value input, State state) {
    if (layer.cell == Cell::Lstm)
      return lstm(input, state);
    if (layer.cell == Cell::Gru)
      return {gru(input, state.hidden)};
    return {layer.candidate(b.add(input, weigh(state.hidden, 0, 1)))};
  }

private:
  Value gateOf(Value gates, int64_t index) { return b.slice(gates, 1, index * width, width); }

  /// The state's share of `count` gates.
  Value weigh(Value hidden, int64_t first, int64_t count) {
    auto rows = [&](Value all) {
      return all ? b.slice(all, 0, first * width, count * width) : all;
    };
    return b.create<LinearOp>(layer.beforeProduct(hidden), rows(layer.stateWeight),
                              rows(layer.stateBias));
  }

  Value gru(Value input, Value hidden) {
    Value gates = weigh(hidden, 0, layer.resetAfterProduct ? 3 : 2);
    Value reset = layer.gate(b.add(gateOf(input, 0), gateOf(gates, 0)));
    Value update = layer.gate(b.add(gateOf(input, 1), gateOf(gates, 1)));
    Value recalled = layer.resetAfterProduct ? b.mul(reset, gateOf(gates, 2))
                                             : weigh(b.mul(reset, hidden), 2, 1);
    Value fresh = layer.candidate(b.add(gateOf(input, 2), recalled));
    return b.add(fresh, b.mul(update, b.sub(hidden, fresh)));
  }

  State lstm(Value input, State state) {
    Value gates = b.add(input, weigh(state.hidden, 0, 4));
    auto gate = [&](int64_t index, Value peephole, Value cell) {
      Value sum = gateOf(gates, index);
      return layer.gate(peephole ? b.add(sum, b.mul(peephole, cell)) : sum);
    };
    Value admit = gate(0, layer.peepholes[0], state.cell);
    Value keep = layer.coupleGates ? b.sub(b.scalar(admit, 1), admit)
                                   : gate(1, layer.peepholes[1], state.cell);
    Value cell = b.add(b.mul(keep, state.cell), b.mul(admit, layer.candidate(gateOf(gates, 2))));
    Value hidden = b.mul(gate(3, layer.peepholes[2], cell), layer.cellOutput(cell));
    return {layer.projection ? b.create<LinearOp>(hidden, layer.projection, Value()) : hidden,
            cell};
  }

  TensorBuilder &b;
  const RecurrentLayer &layer;
  int64_t width;
};

void requireShape(const char *role, Value tensor, const Sizes &shape) {
  if (tensor && !assumeEqual(sizesOf(tensor), shape))
    throw Error(std::string(role) + " is " + sizesOf(tensor).format() + ", but must be " +
                shape.format());
}

/// Checks the shapes, and fills in the defaults.
void complete(TensorBuilder &b, Value x, RecurrentLayer &layer) {
  if (rankOf(x) != 3 || rankOf(layer.stateWeight) != 2)
    throw Error("a recurrent layer takes an input of rank 3 and weights of rank 2");
  Extent batch = extentOf(x, 1);
  int64_t width = shapeOf(layer.stateWeight)[0] / gateCount(layer.cell);
  int64_t rows = width * gateCount(layer.cell);
  int64_t state = layer.projection ? shapeOf(layer.stateWeight)[1] : width;
  requireShape("the input's weight", layer.inputWeight, {rows, extentOf(x, 2)});
  requireShape("the state's weight", layer.stateWeight, {rows, state});
  requireShape("the input's bias", layer.inputBias, rows);
  requireShape("the state's bias", layer.stateBias, rows);
  requireShape("the initial state", layer.initialState, {batch, state});
  requireShape("the initial cell", layer.initialCell, {batch, width});
  requireShape("the projection", layer.projection, {state, width});
  requireShape("the list of lengths", layer.lengths, batch);
  for (Value peephole : layer.peepholes)
    requireShape("a peephole", peephole, width);

  if (!layer.initialState)
    layer.initialState = b.full({batch, state}, dtypeOf(x), 0);
  if (!layer.initialCell && layer.cell == Cell::Lstm)
    layer.initialCell = b.full({batch, width}, dtypeOf(x), 0);
  if (!layer.beforeProduct)
    layer.beforeProduct = std::identity();
  if (!layer.gate)
    layer.gate = [&b](Value value) { return b.create<SigmoidOp>(value); };
  for (RecurrentLayer::Activation *activation : {&layer.candidate, &layer.cellOutput})
    if (!*activation)
      *activation = [&b](Value value) { return b.create<TanhOp>(value); };
}

} // namespace

RecurrentResult recurrent(GraphBuilder &g, Value x, RecurrentLayer layer) {
  complete(g, x, layer);
  Extent steps = extentOf(x, 0);
  Value inputs = g.create<LinearOp>(layer.beforeProduct(x), layer.inputWeight, layer.inputBias);
  Expr lengths(g, layer.lengths ? g.unsqueeze(layer.lengths, 1) : g.extent(steps));

  Stepper stepper(g, layer);
  auto step = [&](Expr round, const Values &old) {
    Expr time = layer.reverse ? round.like(steps - 1) - round : round;
    State next = stepper.step(rowAt(g, inputs, 0, time), {old.front(), old.back()});
    LoopState result{{}, {next.hidden}, {next.hidden}};
    if (next.cell)
      result.carried.push_back(next.cell);
    if (layer.lengths) {
      Expr isActive = lengths > time;
      result.collected = {isActive.select(next.hidden, 0)};
      for (auto [fresh, kept] : llvm::zip(result.carried, old))
        fresh = isActive.select(fresh, kept);
    }
    return result;
  };
  LoopState start{{}, {layer.initialState}};
  if (layer.cell == Cell::Lstm)
    start.carried.push_back(layer.initialCell);
  LoopState end = repeat(g, g.extent(steps), start, step);

  // As in ONNX Runtime, a sample without a step ends on zeros, not on its initial state.
  if (layer.lengths || steps.least() == 0)
    for (Value &last : end.carried)
      last = (lengths > 0).select(last, 0);
  return {layer.reverse ? g.flip(end.collected[0], 0) : end.collected[0], end.carried.front(),
          layer.cell == Cell::Lstm ? end.carried.back() : Value()};
}

} // namespace tcc::compose
