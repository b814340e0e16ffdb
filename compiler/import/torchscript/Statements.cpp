#include "compiler/import/torchscript/Interpreter.h"

#include "compiler/import/torchscript/Limits.h"
#include "compiler/import/torchscript/Tensors.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <utility>

namespace tcc::torchscript {
namespace {

bool raises(const Block &block) {
  return std::ranges::any_of(block, [](const Statement &statement) {
    return statement.value.kind == Expression::Call &&
           statement.value.operands[0].isName("ops.prim.RaiseException");
  });
}

} // namespace

Interpreter::Descent::Descent(Interpreter &interpreter) : depth(interpreter.depth) {
  interpreter.heap.spend(1);
  if (depth == limits::depth)
    throw Error("calls, blocks and expressions nest deeper than the limit of " +
                countedNoun(limits::depth, "level"));
  ++depth;
}

Value Interpreter::callModel(Value model, std::vector<Value> inputs) {
  const Class &type = *model.asInstance().type;
  for (std::string_view hook : type.namesIn("__forward_pre_hooks__")) {
    Value changed = callMethod(model, hook, {{heap.tuple(inputs)}});
    if (changed.isSequence() && changed.asSequence().isTuple)
      inputs = changed.items();
    else if (!changed.isNone())
      inputs = {changed};
  }
  Value result = callMethod(model, "forward", {inputs});
  for (std::string_view hook : type.namesIn("__forward_hooks__"))
    if (Value changed = callMethod(model, hook, {{heap.tuple(inputs), result}}); !changed.isNone())
      result = changed;
  return result;
}

Value Interpreter::callMethod(Value object, std::string_view method, Arguments arguments) {
  arguments.positional.insert(arguments.positional.begin(), object);
  if (object.isLikelyTensor() && method == "tolist")
    return operators.call("prim", method, std::move(arguments));
  if (object.isUnknown())
    return Unknown{};
  const Instance &instance = object.asInstance();
  if (!instance.type)
    return operators.call("classes", method, std::move(arguments));
  const Function *function = instance.type->findMethod(method);
  if (!function)
    throw Error("class " + quote(instance.type->name) + " has no method " + quote(method));
  if (!instance.isModule())
    return callFunction(*function, std::move(arguments));

  std::string_view caller = std::exchange(place.layer, instance.path);
  Value result = callFunction(*function, std::move(arguments));
  // A trace names the later calls of a layer forward1, forward2 and so on.
  if (method.starts_with("forward") && caller != instance.path)
    operators.layerEnded(instance.path, result);
  place.layer = caller;
  return result;
}

Value Interpreter::callFunction(const Function &function, Arguments arguments) {
  Descent descent(*this);
  const std::vector<Parameter> &parameters = function.syntax->parameters;
  const std::string &name = function.syntax->target.text;
  if (arguments.positional.size() > parameters.size() || !arguments.named.empty())
    throw Error("a call does not fit the parameters of " + quote(name));
  heap.spend(parameters.size());
  Frame frame;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (i >= arguments.positional.size() && !parameters[i].defaultValue)
      throw Error("a call of " + quote(name) + " lacks " + quote(parameters[i].name));
    frame.variables[parameters[i].name] =
        i < arguments.positional.size()
            ? arguments.positional[i]
            : evaluateAlone(*parameters[i].defaultValue, *function.file);
  }
  Place caller = place;
  place.file = function.file;
  place.offset = function.syntax->offset;
  run(function.syntax->body, frame);
  place = caller;
  return frame.result.value_or(Value());
}

void Interpreter::run(const Block &block, Frame &frame) {
  for (auto next = block.begin(); next != block.end() && !frame.result; ++next)
    run(*next, frame);
}

void Interpreter::run(const Statement &statement, Frame &frame) {
  Descent descent(*this);
  place.offset = statement.offset;
  switch (statement.kind) {
  case Statement::Evaluate:
    evaluate(statement.value, frame);
    return;
  case Statement::Assign:
    return assign(statement.target, evaluate(statement.value, frame), frame);
  case Statement::Declare:
    return;
  case Statement::If:
    return runIf(statement, frame);
  case Statement::For:
  case Statement::While:
    return runLoop(statement, frame);
  case Statement::With:
    return runWith(statement, frame);
  case Statement::Return:
    frame.result = evaluate(statement.value, frame);
    return;
  case Statement::Function:
    // Only `fork` defines a function here, directly before it is forked. Running it at once is one
    // of the allowed schedules, so its name can stand for its result.
    run(statement.body, frame);
    return assign(statement.target, std::exchange(frame.result, {}).value_or(Value()), frame);
  case Statement::Class:
    throw Error("a class is defined inside a function");
  }
}

void Interpreter::runIf(const Statement &statement, Frame &frame) {
  Value condition = evaluate(statement.value, frame);
  place.offset = statement.offset;
  if (!condition.isUnknown() && !condition.isTensor())
    return run(condition.asBool() ? statement.body : statement.orElse, frame);

  // If one side raises, this is an assertion, and a run that goes on has taken the other side.
  heap.spend(statement.body.size() + statement.orElse.size());
  if (bool failing = raises(statement.body); failing != raises(statement.orElse)) {
    if (condition.isTensor())
      operators.failAtRunTime(condition, failing);
    return run(failing ? statement.orElse : statement.body, frame);
  }
  bool isByData = operators.tensors.steersByData(condition);
  if (isByData && buildBranch(statement, condition, frame))
    return;
  explore(statement.body, frame, isByData);
  explore(statement.orElse, frame, isByData);
}

void Interpreter::runLoop(const Statement &statement, Frame &frame) {
  bool counted = statement.kind == Statement::For;
  Value control;
  for (int64_t i = 0; !frame.result; ++i) {
    heap.spend(1);
    if (i == 0 || !counted)
      control = evaluate(statement.value, frame);
    place.offset = statement.offset;
    bool isByData = operators.tensors.steersByData(control);
    if (isByData && buildLoop(statement, control, frame))
      return;
    bool isSettled = !isByData && !control.isUnknown();
    if (counted)
      assign(statement.target, isSettled ? Value(i) : Value(Unknown{}), frame);
    if (!isSettled)
      return explore(statement.body, frame, isByData);
    if (counted ? i >= control.asInt() : !control.asBool())
      return;
    run(statement.body, frame);
  }
}

void Interpreter::runWith(const Statement &statement, Frame &frame) {
  Value manager = evaluate(statement.value, frame);
  Value entered = callMethod(manager, "__enter__", {});
  if (statement.target.kind == Expression::Name)
    assign(statement.target, entered, frame);
  run(statement.body, frame);
  callMethod(manager, "__exit__", {std::vector<Value>(3)});
}

void Interpreter::explore(const Block &block, Frame &frame, bool isReachable) {
  Place start = place;
  place.certain &= isReachable;
  try {
    run(block, frame);
  } catch (const Error &) {
    // The model may never come here. Running out of steps is final, for this throws again.
    heap.spend(limits::depth);
  }
  place = start;
  operators.hasStrayed |= !block.empty();
  frame.result.reset();
  forget(block, frame);
}

void Interpreter::forget(const Block &block, Frame &frame) {
  heap.spend(block.size());
  for (const Statement &statement : block) {
    if (statement.kind == Statement::Assign)
      forget(statement.target, frame);
    forget(statement.body, frame);
    forget(statement.orElse, frame);
  }
}

void Interpreter::forget(const Expression &target, Frame &frame) {
  if (target.kind == Expression::Tuple)
    for (const Expression &part : target.operands)
      forget(part, frame);
  else if (target.kind == Expression::Name && qualifier(target.text) == target.text)
    assign(target, Unknown{.guess = operators.tensors.guessFrom(frame.variables[target.text])},
           frame);
}

void Interpreter::assign(const Expression &target, Value value, Frame &frame) {
  heap.spend(1 + target.text.size() / 16);
  if (target.kind == Expression::Tuple) {
    size_t count = target.operands.size();
    std::vector<Value> items = value.isUnknown() ? std::vector(count, value) : value.items();
    if (items.size() != count)
      throw Error("cannot unpack " + countedNoun(items.size(), "value") + " into " +
                  countedNoun(count, "name"));
    for (size_t i = 0; i < count; ++i)
      assign(target.operands[i], items[i], frame);
    return;
  }
  if (target.kind != Expression::Name && target.kind != Expression::Attribute)
    throw Error("the target of an assignment is neither a name nor an attribute");
  if (target.kind == Expression::Name && qualifier(target.text) == target.text) {
    frame.variables[target.text] = value;
    return;
  }
  Value object = target.kind == Expression::Name ? lookUp(qualifier(target.text), frame)
                                                 : evaluate(target.operands[0], frame);
  if (object.isUnknown())
    return;
  Instance &instance = object.asInstance();
  std::string name(lastPart(target.text));
  heap.spend(8 + name.size() + instance.path.size());
  Value &attribute = instance.attributes[name];
  if (instance.isModule() && !attribute.isIdenticalTo(value))
    assignedAttributes.insert(instance.path.empty() ? name : instance.path + "." + name);
  attribute = value;
}

} // namespace tcc::torchscript
