#include "compiler/import/onnx/OpTable.h"
#include "runtime/support/Text.h"

namespace tcc::onnx {
namespace {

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

/// For a condition that depends on the data: computes both branches, and chooses a result.
void selectBranch(Node &node, Expr condition, const GraphProto &yes, const GraphProto &no) {
  GraphBuilder &g = node.g;
  Operands ifTrue, ifFalse;
  g.inBranch(condition, [&] { ifTrue = node.surroundings.runSubgraph(yes, {}); });
  g.inBranch(~condition, [&] { ifFalse = node.surroundings.runSubgraph(no, {}); });
  require(ifTrue.size() == ifFalse.size(), "the branches differ in their number of results");
  for (auto [i, a, b] : llvm::enumerate(ifTrue, ifFalse)) {
    require(a.tensor && b.tensor && typeOf(a.tensor) == typeOf(b.tensor),
            "the condition depends on the data, so both branches must return tensors of the same "
            "types and shapes");
    node.setResultAs(dtypeOf(a.tensor), condition.select(g.widen(a.tensor), g.widen(b.tensor)), i);
  }
}

Value branch(Node &node) {
  const GraphProto &yes = node.graph("then_branch"), &no = node.graph("else_branch");
  Expr condition = asCondition(node.g, node.input(0));
  if (node.g.tryEvaluateExtents(condition))
    setOutputs(node, node.surroundings.runSubgraph(isTrue(node.g, condition) ? yes : no, {}));
  else
    selectBranch(node, condition, yes, no);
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

Operand stack(GraphBuilder &g, Sequence tensors, int64_t axis) {
  require(!tensors.empty(), "it collects a value from each iteration, but there are none");
  DType dtype = dtypeOf(tensors.front());
  for (Value &tensor : tensors)
    tensor = g.unsqueeze(g.widen(tensor), wrapAxis(axis, rankOf(tensor) + 1));
  return {g.narrow(g.concat(tensors, wrapAxis(axis, rankOf(tensors.front()))), dtype)};
}

Value loop(Node &node) {
  GraphBuilder &g = node.g;
  require(node.has(0) || node.has(1), "the loop has neither a trip count nor a condition");
  int64_t trips = node.has(0) ? node.knownInt(0, "the trip count") : INT64_MAX;
  Operands initial = {{node.has(1) ? node.stored(1) : g.fullInt({}, DType::Bool, 1)}};
  for (size_t i = 2; i < node.inputCount(); ++i)
    initial.push_back(node.operand(i));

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
    outputs.push_back(stack(g, list, 0));
  setOutputs(node, outputs);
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
  Operands states;
  while (states.size() + scanned < node.inputCount())
    states.push_back({node.stored(states.size())});
  Shape dims = perTensor(node, "scan_input_axes", scanned);
  Shape backwards = perTensor(node, "scan_input_directions", scanned);
  int64_t steps = 0;
  for (auto [i, dim] : llvm::enumerate(dims)) {
    Dims shape = shapeOf(node.stored(states.size() + i));
    dim = wrapAxis(dim, shape.size());
    require(i == 0 || shape[dim] == steps, "the scanned inputs differ in length");
    steps = shape[dim];
  }

  Unroller unroller(node, states);
  for (int64_t step = 0; step < steps; ++step) {
    Operands inputs = unroller.carried;
    for (auto [i, dim] : llvm::enumerate(dims)) {
      Value all = node.stored(states.size() + i);
      inputs.push_back(
          {g.squeeze(g.slice(all, dim, backwards[i] ? steps - 1 - step : step, 1), dim)});
    }
    unroller.step(inputs);
  }

  Operands outputs = unroller.carried;
  Shape axes = perTensor(node, "scan_output_axes", unroller.collected.size());
  Shape reversed = perTensor(node, "scan_output_directions", unroller.collected.size());
  for (auto [i, list] : llvm::enumerate(unroller.collected)) {
    if (reversed[i])
      std::ranges::reverse(list);
    outputs.push_back(stack(g, list, axes[i]));
  }
  setOutputs(node, outputs);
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
