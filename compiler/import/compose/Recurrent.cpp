#include "compiler/import/compose/Recurrent.h"

#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "runtime/support/Error.h"

namespace tcc::compose {
namespace {

using mlir::Value;

constexpr int64_t maxSteps = 10'000;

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

void requireShape(const char *role, Value tensor, Dims shape) {
  if (tensor && shapeOf(tensor) != shape)
    throw Error(std::string(role) + " is " + sizesOf(tensor).format() + ", but must be " +
                formatShape(shape));
}

/// Checks the shapes, and fills in the defaults.
void complete(TensorBuilder &b, Value x, RecurrentLayer &layer) {
  if (rankOf(x) != 3 || rankOf(layer.stateWeight) != 2)
    throw Error("a recurrent layer takes an input of rank 3 and weights of rank 2");
  int64_t steps = shapeOf(x)[0], batch = shapeOf(x)[1];
  if (steps > maxSteps)
    throw Error("a recurrent layer is unrolled for up to " + std::to_string(maxSteps) +
                " steps, not " + std::to_string(steps));
  int64_t width = shapeOf(layer.stateWeight)[0] / gateCount(layer.cell);
  int64_t rows = width * gateCount(layer.cell);
  int64_t state = layer.projection ? shapeOf(layer.stateWeight)[1] : width;
  requireShape("the input's weight", layer.inputWeight, {rows, shapeOf(x)[2]});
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

RecurrentResult recurrent(TensorBuilder &b, Value x, RecurrentLayer layer) {
  complete(b, x, layer);
  int64_t steps = shapeOf(x)[0];
  Value inputs = b.create<LinearOp>(layer.beforeProduct(x), layer.inputWeight, layer.inputBias);

  Stepper stepper(b, layer);
  State state{layer.initialState, layer.initialCell};
  llvm::SmallVector<Value> outputs(steps);
  for (int64_t done = 0; done < steps; ++done) {
    int64_t time = layer.reverse ? steps - 1 - done : done;
    State next = stepper.step(b.squeeze(b.slice(inputs, 0, time, 1), int64_t{0}), state);
    Value output = next.hidden;
    if (layer.lengths) {
      Value active =
          b.compare(Comparison::Gt, b.unsqueeze(layer.lengths, 1), b.scalar(layer.lengths, time));
      output = b.where(active, output, b.scalar(output, 0));
      next.hidden = b.where(active, next.hidden, state.hidden);
      if (next.cell)
        next.cell = b.where(active, next.cell, state.cell);
    }
    outputs[time] = b.unsqueeze(output, 0);
    state = next;
  }
  // As in ONNX Runtime, a sample without a step ends on zeros, not on its initial state.
  auto ifStarted = [&](Value last) {
    if (!last || (steps > 0 && !layer.lengths))
      return last;
    Value lengths = layer.lengths ? b.unsqueeze(layer.lengths, 1) : b.fullInt({}, DType::I64, 0);
    return b.where(b.compare(Comparison::Gt, lengths, b.scalar(lengths, 0)), last,
                   b.scalar(last, 0));
  };
  if (steps == 0)
    outputs.push_back(b.slice(b.unsqueeze(state.hidden, 0), 0, 0, 0));
  return {b.concat(outputs, 0), ifStarted(state.hidden), ifStarted(state.cell)};
}

} // namespace tcc::compose
