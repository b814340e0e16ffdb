#include "compiler/import/torchscript/Interpreter.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <charconv>
#include <span>

namespace tcc::torchscript {
namespace {

std::string_view firstPart(std::string_view name) { return name.substr(0, name.find('.')); }

std::span<const Expression> argumentsOf(const Expression &callOrSubscript) {
  return std::span(callOrSubscript.operands).subspan(1);
}

} // namespace

Value Interpreter::evaluateAlone(const Expression &expression, const SourceFile &file) {
  Place before = place;
  place.file = &file;
  place.offset = expression.offset;
  Frame frame;
  Value value = evaluate(expression, frame);
  place = before;
  return value;
}

std::vector<Value> Interpreter::evaluateAll(const std::vector<Expression> &expressions,
                                            Frame &frame) {
  std::vector<Value> values;
  values.reserve(expressions.size());
  for (const Expression &expression : expressions)
    values.push_back(evaluate(expression, frame));
  return values;
}

Value Interpreter::evaluate(const Expression &expression, Frame &frame) {
  Descent descent(*this);
  heap.spend(expression.text.size() / 16);
  switch (expression.kind) {
  case Expression::None:
    return {};
  case Expression::Bool:
    return expression.integer != 0;
  case Expression::Int:
    return expression.integer;
  case Expression::Float:
    return expression.real;
  case Expression::Complex:
    throw Error("complex numbers are not supported");
  case Expression::String:
    return &expression.text;
  case Expression::Name:
    return lookUp(expression.text, frame);
  case Expression::Attribute:
    return getAttribute(evaluate(expression.operands[0], frame), expression.text);
  case Expression::Subscript: {
    std::vector<Value> operands = evaluateAll(expression.operands, frame);
    if (operands[0].isUnknown())
      return operands[0];
    if (!operands[0].isInstance() || operands[1].isUnknown())
      return operators.call("aten", "__getitem__", {std::move(operands)});
    // A ModuleList or ModuleDict, which has its modules as attributes.
    Value key = operands[1];
    if (key.isTensor() || (key.isInt() && key.asInt() < 0))
      key = key.asInt() + callMethod(operands[0], "__len__", {}).asInt();
    return getAttribute(operands[0], heap.toString(key));
  }
  case Expression::Slice: {
    Value part = operators.call("aten", "slice", {evaluateAll(expression.operands, frame)});
    return part.isSequence() ? heap.tuple(part.items()) : part;
  }
  case Expression::Call:
    return evaluateCall(expression, frame);
  case Expression::Tuple:
    return heap.tuple(evaluateAll(expression.operands, frame));
  case Expression::List:
    return heap.list(evaluateAll(expression.operands, frame));
  case Expression::Dict: {
    std::vector<Value> operands = evaluateAll(expression.operands, frame);
    Value dict = heap.dict();
    for (size_t i = 0; i < operands.size(); i += 2)
      heap.setItem(dict, operands[i], operands[i + 1]);
    return dict;
  }
  case Expression::Keyword:
    break;
  }
  throw Error("the argument " + quote(expression.text) + " must not be named");
}

Value Interpreter::lookUp(std::string_view name, Frame &frame) {
  auto variable = frame.variables.find(firstPart(name));
  if (variable == frame.variables.end())
    return lookUpGlobal(name);
  Value value = variable->second;
  while (firstPart(name) != name) {
    name.remove_prefix(firstPart(name).size() + 1);
    value = getAttribute(value, firstPart(name));
  }
  return value;
}

Value Interpreter::lookUpGlobal(std::string_view name) {
  Descent descent(*this);
  if (qualifier(name) == "CONSTANTS" && lastPart(name).starts_with('c')) {
    size_t index = constants.size();
    std::string_view digits = lastPart(name).substr(1);
    std::from_chars(digits.data(), digits.data() + digits.size(), index);
    if (index < constants.size())
      return constants[index];
  } else if (firstPart(name) == "CONSTANTS" && qualifier(name) != name) {
    return getAttribute(lookUpGlobal(qualifier(name)), lastPart(name));
  } else if (const Function *function = code.findFunction(name)) {
    return function;
  } else if (const Class *type = code.findClass(qualifier(name));
             type && type->kind == Class::Enum) {
    return enumMember(*type, lastPart(name));
  }
  throw Error("the code uses " + quote(name) + ", which the archive does not define");
}

Value Interpreter::getAttribute(Value object, std::string_view name) {
  heap.spend(1);
  if (object.isUnknown())
    return Unknown{};
  const Instance &instance = object.asInstance();
  if (auto found = instance.attributes.find(name); found != instance.attributes.end())
    return found->second;
  if (!instance.type)
    return operators.call("classes", name, {});
  auto constant = instance.type->constants.find(name);
  if (constant == instance.type->constants.end())
    throw Error("an object of class " + quote(instance.type->name) + " has no attribute " +
                quote(name));
  return evaluateAlone(*constant->second, *instance.type->file);
}

Value Interpreter::enumMember(const Class &type, std::string_view name) {
  auto constant = type.constants.find(name);
  if (constant == type.constants.end())
    throw Error("enum " + quote(type.name) + " has no member " + quote(name));
  Value &member = enumMembers[{&type, constant->first}];
  if (member.isNone()) {
    member = heap.instance(&type);
    member.asInstance().attributes = {{"name", heap.string(std::string(name))},
                                      {"value", evaluateAlone(*constant->second, *type.file)}};
  }
  return member;
}

Value Interpreter::findEnumMember(const Class &type, Value value) {
  for (const auto &constant : type.constants)
    if (Value member = enumMember(type, constant.first);
        heap.equal(getAttribute(member, "value"), value))
      return member;
  throw Error("enum " + quote(type.name) + " has no member of value " +
              quote(heap.toString(value)));
}

Value Interpreter::evaluateCall(const Expression &call, Frame &frame) {
  const Expression &callee = call.operands[0];
  std::string_view name = callee.text;
  heap.spend(name.size() / 16);
  bool isGlobal = callee.kind == Expression::Name && !frame.variables.contains(firstPart(name));
  if (isGlobal)
    if (std::optional<Value> result = evaluateSpecialForm(call, frame))
      return *result;

  bool isMethod = callee.kind == Expression::Attribute || qualifier(name) != name;
  Value subject;
  if (callee.kind == Expression::Attribute)
    subject = evaluate(callee.operands[0], frame);
  else if (callee.kind != Expression::Name)
    subject = evaluate(callee, frame);
  else if (!isGlobal || firstPart(name) == "CONSTANTS")
    subject = lookUp(qualifier(name), frame);

  Arguments arguments;
  for (const Expression &argument : argumentsOf(call)) {
    if (argument.kind == Expression::Keyword)
      arguments.named.emplace_back(argument.text, evaluate(argument.operands[0], frame));
    else
      arguments.positional.push_back(evaluate(argument, frame));
  }
  place.offset = call.offset;
  if (isGlobal && firstPart(name) != "CONSTANTS")
    return callGlobal(name, std::move(arguments));
  if (isMethod)
    return callMethod(subject, lastPart(name), std::move(arguments));
  return subject.isUnknown() ? subject : callFunction(subject.asFunction(), std::move(arguments));
}

Value Interpreter::callGlobal(std::string_view name, Arguments arguments) {
  if (qualifier(name) == name || firstPart(name) == "torch")
    return operators.call("aten", lastPart(name), std::move(arguments));
  if (firstPart(name) == "ops")
    return operators.call(lastPart(qualifier(name)), lastPart(name), std::move(arguments));
  if (const Class *type = code.findClass(name); type && type->kind == Class::NamedTuple)
    return heap.tuple(std::move(arguments.positional));
  return callFunction(lookUpGlobal(name).asFunction(), std::move(arguments));
}

std::optional<Value> Interpreter::evaluateSpecialForm(const Expression &call, Frame &frame) {
  std::string_view name = call.operands[0].text;
  auto argument = [&](size_t index) -> const Expression & {
    if (index >= argumentsOf(call).size())
      throw Error("a call of " + quote(name) + " has too few arguments");
    return argumentsOf(call)[index];
  };

  if (name == "uninitialized")
    return Value();
  if (name == "fork")
    return evaluate(argument(0), frame);
  if (name == "unchecked_cast")
    return evaluate(argument(1), frame);
  if (name == "annotate") {
    // This is also how a tensor is converted implicitly.
    Value value = evaluate(argument(1), frame);
    const std::string &type = argument(0).text;
    if (!value.isLikelyTensor() || (type != "int" && type != "float" && type != "number"))
      return value;
    return operators.call("aten", type == "number" ? "item" : type, {{value}});
  }
  if (name == "getattr") {
    Value object = evaluate(argument(0), frame);
    return getAttribute(object, evaluate(argument(1), frame).asString());
  }
  if (name == "isinstance") {
    Value value = evaluate(argument(0), frame);
    return value.isUnknown() ? Value(Unknown{}) : Value(isInstance(value, argument(1)));
  }
  if (name == "print") {
    for (const Expression &printed : argumentsOf(call))
      evaluate(printed, frame);
    return Value();
  }
  if (lastPart(name) == "__new__")
    return heap.instance(code.findClass(qualifier(name)));
  return std::nullopt;
}

bool Interpreter::isInstance(Value value, const Expression &type) {
  Descent descent(*this);
  auto isAnyOf = [&](std::span<const Expression> types) {
    return std::ranges::any_of(types, [&](const Expression &t) { return isInstance(value, t); });
  };
  if (type.kind == Expression::Tuple)
    return isAnyOf(type.operands);
  if (type.kind == Expression::None || type.isName("NoneType"))
    return value.isNone();

  bool isGeneric = type.kind == Expression::Subscript;
  std::string_view name = isGeneric ? type.operands[0].text : type.text;
  std::span<const Expression> parts = isGeneric ? argumentsOf(type) : std::span<const Expression>();
  // Values do not carry their types, so a container is judged by what it holds.
  auto fits = [&](Value item, size_t i) { return i >= parts.size() || isInstance(item, parts[i]); };
  if (name == "Optional" || name == "Union")
    return (name == "Optional" && value.isNone()) || isAnyOf(parts);
  if (name == "List" || name == "list")
    return value.isSequence() && !value.asSequence().isTuple &&
           std::ranges::all_of(value.items(), [&](Value item) { return fits(item, 0); });
  if (name == "Dict" || name == "dict")
    return value.isDict() && std::ranges::all_of(value.asDict().entries, [&](const auto &entry) {
             return fits(entry.first, 0) && fits(entry.second, 1);
           });
  if (name == "Tuple" || name == "tuple")
    return value.isSequence() && value.asSequence().isTuple &&
           (!isGeneric ||
            std::ranges::equal(value.items(), parts, [&](Value item, const Expression &part) {
              return isInstance(item, part);
            }));
  if (const Class *named = code.findClass(name))
    return named->kind == Class::NamedTuple
               ? value.isSequence() && value.asSequence().isTuple
               : value.isInstance() && value.asInstance().type == named;
  return name == "Any" || (name == "Tensor" && value.isTensor()) ||
         (name == "int" && value.isInt()) || (name == "float" && value.isFloat()) ||
         (name == "bool" && value.isBool()) || (name == "number" && value.isNumber()) ||
         ((name == "str" || name == "Device") && value.isString());
}

} // namespace tcc::torchscript
