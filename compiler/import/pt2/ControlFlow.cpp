#include "compiler/import/pt2/ControlFlow.h"

#include "compiler/import/aten/Call.h"
#include "compiler/import/compose/Control.h"

using mlir::Value;
using tcc::aten::Object;
using tcc::compose::Expr;
using tcc::compose::LoopState;

namespace tcc::pt2 {
namespace {

class ControlFlow {
public:
  ControlFlow(GraphBuilder &g, const Node &node, Scope &scope, SubgraphRunner run)
      : g(g), node(node), scope(scope), run(run) {}

  Object::List condition(bool guessed) {
    Object condition = scope.evaluate(input(0)["arg"]);
    Object::List operands = list(3), results;
    if (condition.isTensor())
      condition = aten::constantItem(g, condition.asTensor()).value_or(condition);
    if (!condition.isTensor() && !guessed)
      return run(input(condition.asReal() != 0 ? 1 : 2), operands);
    Values values = compose::branch(g, truthOf(condition), [&](size_t i) {
      return valuesOf(results = run(input(1 + i), operands));
    });
    return objectsOf(values, results);
  }

  Object::List whileLoop() {
    Object::List carried = list(2), fixed = list(3);
    auto withFixed = [&](Object::List objects) {
      llvm::append_range(objects, fixed);
      return objects;
    };
    auto stateAt = [&](const Object::List &objects) {
      Object::List holds = run(input(0), withFixed(objects));
      require(holds.size() == 1, "the graph is damaged: a loop has no condition");
      return LoopState{truthOf(holds.front()), valuesOf(objects)};
    };
    auto round = [&](Expr, const Values &old) {
      return stateAt(run(input(1), withFixed(objectsOf(old, carried))));
    };
    return objectsOf(compose::repeat(g, {}, stateAt(carried), round).carried, carried);
  }

  /// A map is a scan that carries nothing.
  Object::List scan(bool carries) {
    Object::List carried = carries ? list(1) : Object::List(), fixed = list(2 + carries);
    Values scanned = valuesOf(list(1 + carries));
    require(!scanned.empty() && llvm::all_of(scanned,
                                             [&](Value x) {
                                               return rankOf(x) > 0 &&
                                                      assumeEqual(extentOf(x, 0),
                                                                  extentOf(scanned.front(), 0));
                                             }),
            "the scanned tensors differ in length");
    auto round = [&](Expr position, const Values &old) {
      Object::List operands = objectsOf(old, carried);
      for (Value x : scanned)
        operands.emplace_back(aten::Tensor(g, compose::rowAt(g, x, 0, position)));
      llvm::append_range(operands, fixed);
      Values results = valuesOf(run(input(0), operands));
      require(results.size() >= old.size(), "the graph is damaged: a scan gives too few results");
      auto *rows = results.begin() + old.size();
      return LoopState{{}, {results.begin(), rows}, {rows, results.end()}};
    };
    LoopState end =
        compose::repeat(g, g.extent(extentOf(scanned.front(), 0)), {{}, valuesOf(carried)}, round);
    llvm::append_range(end.carried, end.collected);
    return objectsOf(end.carried, carried);
  }

private:
  const Json &input(size_t i) const {
    require(i < node.inputs->size(), "the graph is damaged: a branch or loop lacks an argument");
    return (*node.inputs)[i];
  }
  Object::List list(size_t i) { return scope.evaluate(input(i)["arg"]).asList(); }
  Value truthOf(const Object &x) { return g.reshape(aten::toValue(g, x, DType::Bool), {}); }

  Values valuesOf(const Object::List &objects) {
    return llvm::map_to_vector(objects, [&](const Object &x) {
      return x.isNumber() ? aten::toValue(g, x, x.isReal() ? DType::F64 : aten::resultType(x))
                          : x.asTensor().readOutput();
    });
  }

  /// Those that stand for numbers among the `models` stay numbers.
  Object::List objectsOf(const Values &values, const Object::List &models) {
    Object::List objects;
    for (auto [i, value] : llvm::enumerate(values)) {
      aten::Tensor tensor(g, value);
      if (i < models.size() && (models[i].isNumber() || models[i].asTensor().isNumber()))
        tensor.markAsNumber();
      objects.emplace_back(tensor);
    }
    return objects;
  }

  GraphBuilder &g;
  const Node &node;
  Scope &scope;
  SubgraphRunner run;
};

} // namespace

bool isControlFlow(llvm::StringRef op) {
  return op.consume_front("higher_order.") &&
         llvm::is_contained({"cond", "while_loop", "scan", "map_impl"}, op);
}

Object::List runControlFlow(GraphBuilder &g, const Node &node, Scope &scope, SubgraphRunner run,
                            bool guessed) {
  ControlFlow flow(g, node, scope, run);
  llvm::StringRef op = node.op;
  return op.ends_with("cond")   ? flow.condition(guessed)
         : op.ends_with("loop") ? flow.whileLoop()
                                : flow.scan(op.ends_with("scan"));
}

} // namespace tcc::pt2
