#include "compiler/import/pt2/Interpreter.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/aten/Table.h"
#include "compiler/import/pt2/ControlFlow.h"
#include "compiler/import/pt2/Operators.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::StringRef;
using mlir::Value;
using tcc::aten::Object;
using tcc::aten::Tensor;

namespace tcc::pt2 {
namespace {

constexpr llvm::StringLiteral gradientModeOp = "higher_order.wrap_with_set_grad_enabled";

/// Blocks under `no_grad` or `autocast`.
bool isWrapper(StringRef op) {
  return op == gradientModeOp || op == "higher_order.wrap_with_autocast";
}

/// The name in the ATen table, or nothing.
StringRef tableName(StringRef op) {
  return op.consume_front("aten.") || op.consume_front("torchvision.") ? op : "";
}

bool isSupported(StringRef op) {
  return isWrapper(op) || isControlFlow(op) || isOperator(op) ||
         aten::Table::get().contains(tableName(op));
}

/// Export keeps some ops whose results nothing reads, such as the draw for a layer's dropout.
bool isDead(const Graph &graph, const Node &node) {
  StringRef name = tableName(node.op);
  if (name.empty() || name.ends_with("_") || node.outputs->empty() || isSupported(node.op))
    return false;
  bool isRead = false;
  for (const Json &output : *node.outputs)
    forEachName(output, [&](const std::string &result) { isRead |= graph.lastUse(result) >= 0; });
  return !isRead;
}

const Json *subgraphOf(const Json &input) { return input["arg"].find("as_graph"); }

} // namespace

void Interpreter::survey(const Graph &graph, std::vector<std::string> &layers) {
  for (const Node &node : graph.nodes) {
    if (isDead(graph, node))
      continue;
    g.countOp(node.op);
    layers.push_back(node.layer);
    for (const ModuleCall &call : node.calls)
      layers.push_back(call.path);
    for (const Json &input : *node.inputs)
      if (const Json *subgraph = subgraphOf(input))
        survey(Graph((*subgraph)["graph"]), layers);
  }
}

std::optional<Object::List> Interpreter::run(Scope &scope) {
  frames.push_back({&scope});
  llvm::scope_exit leave([&] { frames.pop_back(); });
  for (const Node &node : scope.graph.nodes) {
    if (!stopped && !isDead(scope.graph, node))
      runNode(node, scope);
    ++frames.back().position;
  }
  if (frames.size() == 1)
    moveTo({});
  if (stopped)
    return std::nullopt;
  Object::List outputs;
  for (const Json &output : *scope.graph.outputs)
    outputs.push_back(scope.evaluate(output));
  return outputs;
}

void Interpreter::runNode(const Node &node, Scope &scope) {
  if (!node.calls.empty() && !isWrapper(node.op))
    moveTo(node.calls);
  if (!stopped)
    tryNode(node, scope);
  if (stopped)
    return;

  for (const Json &output : *node.outputs)
    forEachName(output,
                [&](const std::string &name) { frames.back().defined.emplace_back(name, clock); });
  if (node.calls.size() <= 1 || node.calls.back().path.empty())
    stopped = g.layerEnded(node.layer, [&] { return resultsSince(clock); });
  ++clock;
}

void Interpreter::tryNode(const Node &node, Scope &scope) {
  auto anyInput = [&](const auto &holds) {
    return llvm::any_of(*node.inputs, [&](const Json &input) { return holds(input["arg"]); });
  };
  llvm::SaveAndRestore restore(
      restsOnGuesses,
      restsOnGuesses || anyInput([&](const Json &argument) { return scope.hasGuess(argument); }));
  int64_t doubtfulBefore = doubtfulNodes, enteredBefore = enteredSubgraphs;
  bool isBuilt = isSupported(node.op);
  if (!isBuilt) {
    g.problems.noteUnsupported(node.op, node.layer);
  } else if (auto refusal = g.attempt(node.layer, [&] { buildNode(node, scope); })) {
    if (refusal->counts(restsOnGuesses || doubtfulNodes != doubtfulBefore))
      g.problems.note(node.layer, node.op, refusal->cause);
    isBuilt = false;
  }
  if (stopped || (isBuilt && !restsOnGuesses && doubtfulNodes == doubtfulBefore))
    return;

  ++doubtfulNodes;
  if (!isBuilt && enteredSubgraphs == enteredBefore)
    exploreSubgraphs(node);
  bool fromData =
      anyInput([&](const Json &argument) { return standIns.dependsOnData(scope, argument); });
  for (const Json &output : *node.outputs)
    isBuilt ? standIns.doubt(scope, output) : standIns.define(scope, output, fromData);
}

void Interpreter::buildNode(const Node &node, Scope &scope) {
  Object result = compute(node, scope);
  if (stopped || node.outputs->empty())
    return;
  // A tuple's parts are the node's outputs, while a list is one output.
  bool isTuple = result.isList() && !Tagged(node.outputs->front()).isList();
  Object::List parts = isTuple ? result.asList() : Object::List{result};
  require(parts.size() >= node.outputs->size(),
          "the op gives fewer results than the graph expects");
  for (auto [output, part] : llvm::zip(*node.outputs, parts))
    scope.bind(output, part);
  // The further results of an op, such as saved statistics, differ from device to device.
  forEachName(node.outputs->front(), [&](const std::string &name) {
    std::optional<TensorMeta> recorded = scope.graph.findMeta(name);
    if (recorded && node.op == "torchvision.nms" && !recorded->sizes.empty())
      habits.push_back(("expression " +
                        StringRef(recorded->sizes[0].formula).split('\'').second.split('\'').first +
                        " >= 2 ")
                           .str());
    if (Object value = scope.lookup(name); recorded && value.isTensor())
      scope.define(name, reconcile(*recorded, value.asTensor()));
  });
}

void Interpreter::exploreSubgraphs(const Node &node) {
  for (const Json &input : *node.inputs) {
    const Json *subgraph = subgraphOf(input);
    if (!subgraph)
      continue;
    Graph graph((*subgraph)["graph"]);
    Scope scope(g, graph);
    for (const Json &parameter : *graph.inputs)
      standIns.define(scope, parameter, /*dependsOnData=*/true);
    run(scope);
  }
}

Object Interpreter::compute(const Node &node, Scope &scope) {
  if (isWrapper(node.op))
    return runWrapped(node, scope);
  if (isControlFlow(node.op))
    return runControlFlow(g, node, scope, std::bind_front(&Interpreter::runSubgraph, this),
                          restsOnGuesses);
  if (isHabitOfExport(node))
    return {};

  aten::Arguments arguments;
  for (const Json &input : *node.inputs) {
    Object value = scope.evaluate(input["arg"]);
    if (isOperator(node.op))
      arguments.positional.push_back(std::move(value));
    else
      arguments.named.emplace_back(input["name"].asString(), std::move(value));
  }
  if (isOperator(node.op))
    return applyOperator(g, node.op, std::move(arguments.positional));
  spareDynamicExtents(node, scope.graph, arguments);
  if (!newShapes)
    return aten::Table::get().call(g, tableName(node.op), arguments);
  try {
    adaptToNewShapes(g, *newShapes, node, scope.graph, arguments);
    return aten::Table::get().call(g, tableName(node.op), arguments);
  } catch (const DefiniteError &) {
    throw;
  } catch (const Error &error) {
    throw Error(error.what() + std::string(dynamicShapesAdvice));
  }
}

bool Interpreter::isHabitOfExport(const Node &node) const {
  const Json *message = node.op == "aten._assert_scalar" && !node.inputs->empty()
                            ? node.inputs->back()["arg"].find("as_string")
                            : nullptr;
  return message && llvm::any_of(habits, [&](StringRef habit) {
           return StringRef(message->asString()).contains(habit);
         });
}

/// Holds a result against PyTorch's record of it, and takes over its strides.
Object Interpreter::reconcile(const TensorMeta &recorded, const Tensor &tensor) {
  DType dtype = recorded.dtype();
  // Under autocast, PyTorch picks the type of floats op by op.
  bool typeFits = dtype == tensor.dtype() || (isFloat(dtype) && isFloat(tensor.dtype()));
  if (!typeFits || (!newShapes && !recorded.allows(tensor.sizes())))
    throw Error("the result would be " + tensor.sizes().format() + ":" +
                std::string(dtypeName(tensor.dtype())) + ", but the file says " +
                recorded.format() + ":" + std::string(dtypeName(dtype)));
  if (!restsOnGuesses)
    standIns.learn(recorded, tensor.sizes());
  if (dtype != tensor.dtype())
    return Tensor(g, g.narrow(tensor.read(), dtype), recorded.order());
  tensor.setOrder(recorded.order());
  return tensor;
}

Object::List Interpreter::runSubgraph(const Json &input, const Object::List &operands) {
  const Json *subgraph = subgraphOf(input);
  require(subgraph, "the graph is damaged: a block has no body");
  Graph graph((*subgraph)["graph"]);
  require(graph.inputs->size() == operands.size(),
          "the graph is damaged: a block gets the wrong number of arguments");
  Scope scope(g, graph);
  for (auto [parameter, operand] : llvm::zip(*graph.inputs, operands))
    scope.bind(parameter, operand);
  ++enteredSubgraphs;
  return run(scope).value_or(Object::List());
}

Object::List Interpreter::runWrapped(const Node &node, Scope &scope) {
  auto body = llvm::find_if(*node.inputs, subgraphOf);
  require(body != node.inputs->end(), "the graph is damaged: a block has no body");
  Object::List operands;
  for (const Json &input : llvm::make_range(body + 1, node.inputs->end()))
    operands.push_back(scope.evaluate(input["arg"]));
  if (!g.step || node.op != gradientModeOp)
    return runSubgraph(*body, operands);
  llvm::SaveAndRestore mode(g.step->recordsGradients,
                            scope.evaluate(node.inputs->front()["arg"]).asReal() != 0);
  return runSubgraph(*body, operands);
}

void Interpreter::moveTo(llvm::ArrayRef<ModuleCall> calls) {
  size_t common = 0;
  while (common < std::min(calls.size(), openCalls.size()) &&
         calls[common] == openCalls[common].call)
    ++common;
  for (; openCalls.size() > common && !stopped; openCalls.pop_back())
    stopped = g.layerEnded(openCalls.back().call.path,
                           [&] { return resultsSince(openCalls.back().startedAt); });
  for (const ModuleCall &call : calls.drop_front(common))
    openCalls.push_back({call, clock});
}

/// The tensors computed from `time` on that are still needed, which is what a module returned.
llvm::SmallVector<Value> Interpreter::resultsSince(int64_t time) {
  llvm::SmallVector<Value> needed, last;
  for (Frame &frame : frames) {
    for (const auto &[name, definedAt] : frame.defined) {
      Object value = frame.scope->lookup(name);
      if (definedAt < time || !value.isTensor() || value.asTensor().isNumber())
        continue;
      int64_t use = frame.scope->graph.lastUse(name);
      bool isMutation = &frame == &frames.front() && mutationOutputs.contains(name);
      last = {value.asTensor().readOutput()};
      if (use >= frame.position && !isMutation)
        needed.push_back(last.front());
    }
  }
  return needed.empty() ? last : needed;
}

} // namespace tcc::pt2
