// Branches and loops that the data steers. Only variables carry values out of them.

#include "compiler/import/compose/Control.h"
#include "compiler/import/torchscript/Interpreter.h"
#include "compiler/import/torchscript/Tensors.h"
#include "runtime/support/Text.h"

namespace tcc::torchscript {
namespace {

using Names = std::set<std::string_view>;

void addTargets(const Expression &target, Names &names) {
  if (target.kind == Expression::Name)
    names.insert(target.text);
  if (target.kind == Expression::Tuple)
    for (const Expression &part : target.operands)
      addTargets(part, names);
}

Names assignedIn(const Block &block) {
  Names names;
  for (const Statement &statement : block) {
    if (statement.kind == Statement::Assign)
      addTargets(statement.target, names);
    names.merge(assignedIn(statement.body));
    names.merge(assignedIn(statement.orElse));
  }
  return names;
}

mlir::Value truthOf(Tensors &tensors, Value x) {
  return tensors.g.reshape(tensors.g.cast(tensors.fromNumber(x).read(), DType::Bool), {});
}

} // namespace

/// Some variables of a frame, as tensors. A value of any other kind must be the same each time.
class Interpreter::Variables {
public:
  Variables(Tensors &tensors, Names names) : tensors(tensors), names(std::move(names)) {}

  Values read(Frame &frame) {
    require(!frame.result, "it returns from its function");
    Values values;
    for (std::string_view name : names)
      add(name, frame.variables[name],
          models.try_emplace(name, frame.variables[name]).first->second, values);
    return values;
  }

  void write(llvm::ArrayRef<mlir::Value> values, Frame &frame, bool mayChange) {
    for (std::string_view name : names)
      frame.variables[name] = rebuild(models.at(name), values, mayChange && !shared.contains(name));
  }

private:
  static constexpr const char *whyReadOnly =
      "a tensor that passes through a branch or loop on data cannot be changed in place; write x = "
      "x + y, not x += y";

  void add(std::string_view name, Value value, Value model, Values &values, int64_t depth = 0) {
    checkNesting(depth);
    if (value.isUnknown())
      throw UnknownValueError();
    if (value.isSequence() && model.isSequence() && value.items().size() == model.items().size()) {
      for (auto [item, own] : llvm::zip(value.items(), model.items()))
        add(name, item, own, values, depth + 1);
    } else if ((value.isTensor() || value.isNumber()) && (model.isTensor() || model.isNumber())) {
      aten::Tensor tensor = tensors.fromNumber(value);
      bool isNumber = value.isNumber() || tensors.isRunTimeNumber(value);
      DType wide = isFloat(tensor.dtype())         ? DType::F64
                   : tensor.dtype() == DType::Bool ? DType::Bool
                                                   : DType::I64;
      values.push_back(isNumber ? tensors.g.cast(tensor.read(), wide) : tensor.readOutput());
      // Whether it shares its elements with a tensor from outside is then up to the data.
      if (!isNumber && !tensors.unwrap(value).isOfCurrentGraph()) {
        tensors.unwrap(value).forbidWrites(whyReadOnly);
        shared.insert(name);
      }
    } else {
      require(tensors.heap.equal(value, model),
              "the kind or length of " + quote(name) + " would depend on the data");
    }
  }

  Value rebuild(Value model, llvm::ArrayRef<mlir::Value> &values, bool mayChange) {
    if (model.isSequence()) {
      std::vector<Value> items;
      for (Value item : model.items())
        items.push_back(rebuild(item, values, mayChange));
      return model.asSequence().isTuple ? tensors.heap.tuple(items) : tensors.heap.list(items);
    }
    if (!model.isTensor() && !model.isNumber())
      return model;
    aten::Tensor tensor(tensors.g, values.consume_front());
    if (model.isNumber() || tensors.isRunTimeNumber(model))
      tensor.markAsNumber();
    if (!mayChange)
      tensor.forbidWrites(whyReadOnly);
    return tensors.wrap(tensor);
  }

  Tensors &tensors;
  Names names, shared;
  std::map<std::string_view, Value> models;
};

bool Interpreter::buildSteered(const std::string &what, llvm::function_ref<void()> build) {
  Place start = place;
  bool isUnknown = false;
  std::optional<Refusal> refusal = operators.tensors.g.attempt(place.layer, [&] {
    try {
      require(heap.isUnchangedBy(build), "it changes a list, a dict or an attribute");
    } catch (const UnknownValueError &) {
      isUnknown = true;
    }
  });
  place = start;
  if (refusal)
    operators.noteProblem(what + " depends on the data, and " + refusal->cause);
  return !refusal && !isUnknown;
}

bool Interpreter::buildBranch(const Statement &statement, Value condition, Frame &frame) {
  Tensors &tensors = operators.tensors;
  Names names = assignedIn(statement.body), others = assignedIn(statement.orElse), all = names;
  all.insert(others.begin(), others.end());
  std::erase_if(all, [&](std::string_view name) {
    return !frame.variables.contains(name) && !(names.contains(name) && others.contains(name));
  });
  return buildSteered("a branch", [&] {
    Variables variables(tensors, all);
    Values results = compose::branch(tensors.g, truthOf(tensors, condition), [&](size_t side) {
      Frame inner = frame;
      run(side == 0 ? statement.body : statement.orElse, inner);
      return variables.read(inner);
    });
    variables.write(results, frame, /*mayChange=*/true);
  });
}

bool Interpreter::buildLoop(const Statement &statement, Value control, Frame &frame) {
  Tensors &tensors = operators.tensors;
  GraphBuilder &g = tensors.g;
  Names names = assignedIn(statement.body);
  std::erase_if(names, [&](std::string_view name) { return !frame.variables.contains(name); });
  bool isCounted = statement.kind == Statement::For;
  return buildSteered("the length of a loop", [&] {
    Variables variables(tensors, names);
    auto round = [&](compose::Expr position, const Values &carried) {
      Frame inner = frame;
      variables.write(carried, inner, /*mayChange=*/false);
      if (isCounted)
        assign(statement.target, tensors.item(tensors.wrap({g, position})), inner);
      run(statement.body, inner);
      return compose::LoopState{isCounted ? nullptr
                                          : truthOf(tensors, evaluate(statement.value, inner)),
                                variables.read(inner)};
    };
    mlir::Value limit =
        isCounted ? g.cast(tensors.fromNumber(control).read(), DType::I64) : nullptr;
    compose::LoopState start{isCounted ? nullptr : truthOf(tensors, control),
                             variables.read(frame)};
    variables.write(compose::repeat(g, limit, start, round).carried, frame, /*mayChange=*/false);
  });
}

} // namespace tcc::torchscript
