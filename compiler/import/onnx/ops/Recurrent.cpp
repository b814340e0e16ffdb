#include "compiler/import/compose/Recurrent.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Activations.h"
#include "compiler/import/onnx/ops/Quantization.h"

namespace tcc::onnx {
namespace {

using compose::Cell;
using compose::RecurrentLayer;

struct CellKind {
  Cell cell;
  /// For each gate in PyTorch's order, its place in ONNX's.
  Shape gates;
  std::vector<Name> activations;
  /// Whether the two weights are transposed bytes, and what they multiply is rounded to bytes.
  bool isQuantized = false;
};

/// The activations of all directions, in order. Each takes what it needs from the two lists of
/// parameters.
std::vector<RecurrentLayer::Activation> readActivations(Node &node, const CellKind &kind,
                                                        int64_t directions) {
  std::vector<Name> names;
  for (int64_t direction = 0; direction < directions; ++direction)
    llvm::append_range(names, kind.activations);
  if (node.hasAttribute("activations")) {
    size_t needed = names.size();
    names = node.attribute("activations", AttributeProto::Kind::Strings).texts;
    requireLength("activations", std::min(names.size(), needed), needed);
  }
  std::array<std::vector<double>, 2> lists;
  for (auto [list, name] : llvm::zip(lists, std::array{"activation_alpha", "activation_beta"}))
    if (node.hasAttribute(name))
      list = node.reals(name);
  double limit = node.real("clip", HUGE_VAL);

  std::vector<RecurrentLayer::Activation> functions;
  std::array<size_t, 2> taken = {};
  for (Name name : names) {
    const Activation &activation = findActivation(name);
    std::array<double, 2> values = {};
    for (auto [parameter, list, next, value] :
         llvm::zip(activation.parameters, lists, taken, values))
      value = next < list.size() ? list[next++] : parameter.otherwise;
    // An LSTM's third activation is of its cell, which is not clipped.
    bool clipped = std::isfinite(limit) && functions.size() % kind.activations.size() < 2;
    functions.emplace_back([=, &g = node.g, &activation](Value input) {
      Expr x(g, input);
      return activation.apply(clipped ? compose::clamp(x, -limit, limit) : x, values[0], values[1]);
    });
  }
  return functions;
}

class Importer {
public:
  Importer(Node &node, const CellKind &kind)
      : node(node), g(node.g), kind(kind), batchFirst(node.flag("layout")),
        direction(node.text("direction", "forward")),
        directions(direction == "bidirectional" ? 2 : 1), inputWeights(readWeights(1, {8, 9})),
        stateWeights(readWeights(2, {10, 11})), width(shapeOf(stateWeights)[2]) {
    node.choose("direction", {"forward", "reverse", "bidirectional"});
    require(node.integer("hidden_size", width) == width,
            "'hidden_size' does not match the weights");
  }

  void run() {
    Value x = swapLayout(node.inputOfRank(0, 3, 3));
    auto activations = readActivations(node, kind, directions);
    llvm::SmallVector<Value, 2> outputs, states, cells;
    for (int64_t i = 0; i < directions; ++i) {
      RecurrentLayer layer = readLayer(i, extentOf(x, 0));
      auto own = activations.begin() + i * kind.activations.size();
      if (kind.cell != Cell::Plain)
        layer.gate = *own++;
      layer.candidate = *own++;
      if (kind.cell == Cell::Lstm)
        layer.cellOutput = *own;

      compose::RecurrentResult result = compose::recurrent(g, x, layer);
      outputs.push_back(g.unsqueeze(result.outputs, 1));
      states.push_back(g.unsqueeze(result.finalState, 0));
      if (result.finalCell)
        cells.push_back(g.unsqueeze(result.finalCell, 0));
    }
    Value y = g.concat(outputs, 1);
    node.setResult(batchFirst ? g.transpose(y, {2, 0, 1, 3}) : y);
    node.setResult(swapLayout(g.concat(states, 0)), 1);
    if (!cells.empty())
      node.setResult(swapLayout(g.concat(cells, 0)), 2);
  }

private:
  /// [directions, gates * hidden, features].
  Value readWeights(size_t input, Coding coding) {
    Value weights = node.inputOfRank(input, 3, 3);
    if (!kind.isQuantized)
      return weights;
    // There is a scale for each direction, or for each row of each.
    Value bytes = g.swapDims(node.stored(input), 1, 2);
    auto perRow = [&](size_t i) {
      Value values = g.cast(node.inputOfRank(i, 1, 2), DType::F32);
      return g.unsqueeze(rankOf(values) == 1 ? g.unsqueeze(values, 1) : values, 2);
    };
    return g.mul(g.sub(g.cast(bytes, DType::F32), perRow(coding.zeroPoint)), perRow(coding.scale));
  }

  Value swapLayout(Value x) { return batchFirst ? g.swapDims(x, 0, 1) : x; }

  Value ofDirection(Value all, int64_t i) {
    require(assumeEqual(extentOf(all, 0), directions),
            "a tensor of " + sizesOf(all).format() + " does not fit the number of directions");
    return g.squeeze(g.slice(all, 0, i, 1), int64_t{0});
  }

  Value gateOf(Value stacked, int64_t index, int64_t count) {
    require(shapeOf(stacked)[0] == count * width, "a weight or bias does not fit the hidden size");
    return g.slice(stacked, 0, index * width, width);
  }

  /// One of `parts` runs of gates, in PyTorch's order.
  Value reorderGates(Value stacked, int64_t part = 0, int64_t parts = 1) {
    int64_t count = kind.gates.size();
    llvm::SmallVector<Value, 4> gates;
    for (int64_t gate : kind.gates)
      gates.push_back(gateOf(stacked, part * count + gate, parts * count));
    return g.concat(gates, 0);
  }

  Value initialState(size_t input, int64_t i) {
    return node.has(input) ? ofDirection(swapLayout(node.inputOfRank(input, 3, 3)), i) : Value();
  }

  RecurrentLayer readLayer(int64_t i, Extent steps) {
    RecurrentLayer layer{.cell = kind.cell, .reverse = direction == "reverse" || i == 1};
    layer.inputWeight = reorderGates(ofDirection(inputWeights, i));
    layer.stateWeight = reorderGates(ofDirection(stateWeights, i));
    if (kind.isQuantized)
      layer.beforeProduct = [&](Value x) { return roundToBytes(g, x); };
    if (node.has(3)) {
      Value biases = ofDirection(node.inputOfRank(3, 2, 2), i);
      layer.inputBias = reorderGates(biases, 0, 2);
      layer.stateBias = reorderGates(biases, 1, 2);
    }
    if (node.has(4)) {
      Expr lengths = node.expr(4).cast(DType::I64);
      g.checkAtRunTime((lengths < 0) | (lengths > steps), "a sequence length is out of range");
      layer.lengths = lengths;
    }
    layer.initialState = initialState(5, i);
    if (kind.cell == Cell::Gru)
      layer.resetAfterProduct = node.flag("linear_before_reset");
    if (kind.cell == Cell::Lstm) {
      layer.initialCell = initialState(6, i);
      layer.coupleGates = node.flag("input_forget");
      if (node.has(7)) {
        Value all = ofDirection(node.inputOfRank(7, 2, 2), i);
        layer.peepholes = {gateOf(all, 0, 3), gateOf(all, 2, 3), gateOf(all, 1, 3)};
      }
    }
    return layer;
  }

  Node &node;
  GraphBuilder &g;
  const CellKind &kind;
  bool batchFirst;
  Name direction;
  int64_t directions;
  Value inputWeights, stateWeights;
  int64_t width;
};

OpTable::Handler recurrent(const CellKind &kind) {
  return [kind](Node &node) {
    Importer(node, kind).run();
    return Value();
  };
}

} // namespace

void addRecurrentOps(OpTable &ops) {
  ops.add("RNN", recurrent({Cell::Plain, {0}, {"Tanh"}}));
  ops.add("GRU", recurrent({Cell::Gru, {1, 0, 2}, {"Sigmoid", "Tanh"}}));
  CellKind lstm{Cell::Lstm, {0, 2, 3, 1}, {"Sigmoid", "Tanh", "Tanh"}};
  ops.add("LSTM", recurrent(lstm));
  lstm.isQuantized = true;
  ops.add("com.microsoft.DynamicQuantizeLSTM", recurrent(lstm));
}

} // namespace tcc::onnx
