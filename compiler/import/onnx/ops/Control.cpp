#include "compiler/import/compose/Control.h"
#include "compiler/import/onnx/OpTable.h"
#include "runtime/support/Text.h"

namespace tcc::onnx {
namespace {

constexpr int64_t fewRounds = 64;

Value tensorOf(const Operand &operand) {
  require(operand.tensor != nullptr, "its body must return a tensor here");
  return operand.tensor;
}

Expr asCondition(GraphBuilder &g, Value value) {
  require(isOneElement(value), "the condition must be a single value");
  return {g, g.reshape(g.cast(value, DType::Bool), {})};
}

bool isTrue(GraphBuilder &g, Value condition) {
  return decideAtMost(1, g.evaluateExtents(asCondition(g, condition), "the condition").front());
}

void setOutputs(Node &node, const Operands &outputs) {
  for (auto [i, output] : llvm::enumerate(outputs))
    node.setOutput(i, output);
}

Values tensorsOf(llvm::ArrayRef<Operand> operands) {
  return llvm::map_to_vector(operands, tensorOf);
}

Operands operandsOf(llvm::ArrayRef<Value> tensors) {
  Operands operands;
  for (Value tensor : tensors)
    operands.push_back({tensor});
  return operands;
}

Value branch(Node &node) {
  GraphBuilder &g = node.g;
  std::array graphs = {&node.graph("then_branch"), &node.graph("else_branch")};
  Expr condition = asCondition(g, node.input(0));
  auto buildBoth = [&] {
    setOutputs(node, operandsOf(compose::branch(g, Value(condition), [&](size_t i) {
                 return tensorsOf(node.surroundings.runSubgraph(*graphs[i], {}));
               })));
  };
  // On the inputs' extents, the branch that they typically take becomes a condition of the model.
  std::optional<Sizes> known = g.tryEvaluateExtents(condition);
  if (!known)
    buildBoth();
  else if (!g.dependsOnData(known->front()) || !node.surroundings.tryOut(buildBoth))
    setOutputs(node, node.surroundings.runSubgraph(*graphs[!isTrue(g, condition)], {}));
  return {};
}

/// Runs a body again and again. Its first outputs become its first inputs, and each of the others
/// is collected.
class Unroller {
public:
  Unroller(Node &node, Operands initial)
      : carried(std::move(initial)), node(node), body(node.graph("body")) {
    require(body.outputs.size() >= carried.size(),
            "its body must return at least " + countedNoun(carried.size(), "value"));
    collected.resize(body.outputs.size() - carried.size());
  }

  void step(const Operands &inputs) {
    Operands results = node.surroundings.runSubgraph(body, inputs);
    for (auto [list, result] : llvm::zip(collected, llvm::drop_begin(results, carried.size())))
      list.push_back(tensorOf(result));
    results.resize(carried.size());
    carried = std::move(results);
  }

  Operands carried;
  std::vector<Sequence> collected;

private:
  Node &node;
  const GraphProto &body;
};

Operand stack(GraphBuilder &g, Sequence tensors) {
  require(!tensors.empty(), "it collects a value from each iteration, but there are none");
  DType dtype = dtypeOf(tensors.front());
  for (Value &tensor : tensors)
    tensor = g.unsqueeze(g.widen(tensor), 0);
  return {g.narrow(g.concat(tensors, 0), dtype)};
}

Operands unrollLoop(Node &node, const Operands &initial) {
  GraphBuilder &g = node.g;
  int64_t trips = node.has(0) ? node.knownInt(0, "the trip count") : INT64_MAX;
  Unroller unroller(node, initial);
  for (int64_t trip = 0; trip < trips; ++trip) {
    if (node.has(1) && !isTrue(g, tensorOf(unroller.carried.front())))
      break;
    Operands inputs = {{g.fullInt({}, DType::I64, trip)}};
    llvm::append_range(inputs, unroller.carried);
    unroller.step(inputs);
  }
  Operands outputs(unroller.carried.begin() + 1, unroller.carried.end());
  for (const Sequence &list : unroller.collected)
    outputs.push_back(stack(g, list));
  return outputs;
}

/// Runs the body, and parts what it carries from the rows that it gives.
compose::LoopState runRound(Node &node, const Values &inputs, size_t carried) {
  Values results = tensorsOf(node.surroundings.runSubgraph(node.graph("body"), operandsOf(inputs)));
  require(results.size() >= carried,
          "its body must return at least " + countedNoun(carried, "value"));
  return {
      {}, {results.begin(), results.begin() + carried}, {results.begin() + carried, results.end()}};
}

Operands buildLoop(Node &node, const Operands &initial) {
  GraphBuilder &g = node.g;
  Values start = tensorsOf(initial);
  auto round = [&](Expr trip, const Values &carried) {
    Values inputs = {trip, g.broadcast(g.full({}, DType::Bool, 1), sizesOf(start.front()))};
    llvm::append_range(inputs, carried);
    compose::LoopState next = runRound(node, inputs, start.size());
    if (node.has(1))
      next.condition = asCondition(g, next.carried.front());
    next.carried.erase(next.carried.begin());
    return next;
  };
  compose::LoopState end =
      compose::repeat(g, node.has(0) ? g.reshape(node.expr(0).cast(DType::I64), {}) : Value(),
                      {asCondition(g, start.front()), {start.begin() + 1, start.end()}}, round);
  llvm::append_range(end.carried, end.collected);
  return operandsOf(end.carried);
}

Value loop(Node &node) {
  GraphBuilder &g = node.g;
  require(node.has(0) || node.has(1), "the loop has neither a trip count nor a condition");
  Operands initial = {{node.has(1) ? node.stored(1) : g.fullInt({}, DType::Bool, 1)}};
  for (size_t i = 2; i < node.inputCount(); ++i)
    initial.push_back(node.operand(i));
  // Unrolled, a body may change shapes and lists from round to round, and its results may be
  // constants.
  std::optional<HostTensor> trips = node.has(0) ? g.tryEvaluate(node.input(0)) : std::nullopt;
  bool isShort = trips && trips->count() == 1 && trips->toIntegers().front() <= fewRounds;
  auto unroll = [&] { setOutputs(node, unrollLoop(node, initial)); };
  auto build = [&] { setOutputs(node, buildLoop(node, initial)); };
  Surroundings &around = node.surroundings;
  if ((isShort && around.tryOut(unroll)) || around.tryOut(build))
    return {};
  bool mayUnroll = !isShort && (!node.has(0) || g.tryEvaluateExtents(node.input(0)));
  if (!mayUnroll || !around.tryOut(unroll))
    build();
  return {};
}

/// A list with an entry for each scanned input or output, which is zero by default.
Shape perTensor(Node &node, Name name, size_t count) {
  Shape values = node.ints(name, Shape(count, 0));
  requireLength(name, values.size(), count);
  return values;
}

Value scan(Node &node) {
  GraphBuilder &g = node.g;
  uint64_t scanned = node.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= node.inputCount(), "'num_scan_inputs' is out of range");
  Values states;
  while (states.size() + scanned < node.inputCount())
    states.push_back(node.stored(states.size()));
  Shape dims = perTensor(node, "scan_input_axes", scanned);
  Shape backwards = perTensor(node, "scan_input_directions", scanned);
  Extent steps = 0;
  for (auto [i, dim] : llvm::enumerate(dims)) {
    Sizes shape = sizesOf(node.stored(states.size() + i));
    dim = wrapAxis(dim, shape.size());
    require(i == 0 || assumeEqual(shape[dim], steps), "the scanned inputs differ in length");
    steps = shape[dim];
  }

  compose::LoopState end =
      compose::repeat(g, g.extent(steps), {{}, states}, [&](Expr step, Values inputs) {
        for (auto [i, dim] : llvm::enumerate(dims))
          inputs.push_back(compose::rowAt(g, node.stored(states.size() + i), dim,
                                          backwards[i] ? step.like(steps - 1) - step : step));
        return runRound(node, inputs, states.size());
      });
  Shape axes = perTensor(node, "scan_output_axes", end.collected.size());
  Shape reversed = perTensor(node, "scan_output_directions", end.collected.size());
  for (auto [i, rows] : llvm::enumerate(end.collected)) {
    Shape order = identityPermutation(rankOf(rows));
    std::rotate(order.begin(), order.begin() + 1,
                order.begin() + 1 + wrapAxis(axes[i], rankOf(rows)));
    end.carried.push_back(g.transpose(reversed[i] ? g.flip(rows, 0) : rows, order));
  }
  setOutputs(node, operandsOf(end.carried));
  return {};
}

Value mapSequence(Node &node) {
  size_t length = node.sequence(0).size();
  Operands all;
  for (size_t i = 0; i < node.inputCount(); ++i) {
    all.push_back(node.operand(i));
    require(!all[i].sequence || all[i].sequence->size() == length,
            "the sequences differ in length");
  }
  Unroller unroller(node, {});
  for (size_t position = 0; position < length; ++position) {
    Operands inputs = all;
    for (Operand &input : inputs)
      if (input.sequence)
        input = {(*input.sequence)[position]};
    unroller.step(inputs);
  }
  for (auto [i, list] : llvm::enumerate(unroller.collected))
    node.setOutput(i, Operand::of(list));
  return {};
}

} // namespace

void addControlOps(OpTable &ops) {
  ops.add("If", branch);
  ops.add("Loop", loop);
  ops.add("Scan", 9, scan);
  ops.add("SequenceMap", mapSequence);
}

} // namespace tcc::onnx
