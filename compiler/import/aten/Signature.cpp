#include "compiler/import/aten/Signature.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

Object parseDefault(StringRef text) {
  if (text == "None")
    return {};
  if (text == "True" || text == "False")
    return text == "True";
  if (text == "[]")
    return Object::List();
  if (text.starts_with("'"))
    return text.trim('\'').str();
  if (int64_t integer; !text.getAsInteger(10, integer))
    return integer;
  return std::stod(text.str());
}

bool meansNothingHere(StringRef option) {
  return llvm::is_contained({"device", "layout", "pin_memory", "non_blocking", "memory_format",
                             "requires_grad", "sparse_grad", "implicit", "generator"},
                            option);
}

} // namespace

Signature::Signature(StringRef text) {
  auto [op, list] = text.drop_back().split('(');
  name = op.str();
  if (list.empty())
    return;
  for (StringRef declaration : llvm::split(list, ", ")) {
    if (declaration == "*") {
      mostPositional = parameters.size();
      continue;
    }
    auto [typed, byDefault] = declaration.split('=');
    Parameter &parameter = parameters.emplace_back();
    auto [first, second] = typed.split(' ');
    parameter.name = second.empty() ? first : second;
    parameter.kind = second.empty() ? "" : first;
    if (!byDefault.empty())
      parameter.byDefault = parseDefault(byDefault);
  }
}

bool Signature::Parameter::accepts(const Object &argument) const {
  if (kind.empty() || (argument.isNone() && byDefault && byDefault->isNone()))
    return true;
  return llvm::StringSwitch<bool>(kind)
      .Case("Tensor", argument.isTensor())
      .Case("int", argument.isInt())
      .Case("bool", argument.isBool())
      .Case("number", argument.isNumber())
      .Case("str", argument.isString())
      .Case("list", argument.isList());
}

std::optional<size_t> Signature::find(StringRef wanted) const {
  for (auto [index, parameter] : llvm::enumerate(parameters))
    if (parameter.name == wanted)
      return index;
  return std::nullopt;
}

std::optional<std::vector<Object>> Signature::bind(const Arguments &arguments) const {
  if (arguments.positional.size() > std::min(parameters.size(), mostPositional))
    return std::nullopt;
  llvm::SmallVector<const Object *> given(parameters.size());
  for (auto [slot, argument] : llvm::zip(given, arguments.positional))
    slot = &argument;
  for (const auto &[key, argument] : arguments.named) {
    std::optional<size_t> index = find(key);
    // PyTorch calls the first tensor by either name.
    if (!index && key == "input")
      index = find("self");
    if (!index && meansNothingHere(key))
      continue;
    if (!index || given[*index])
      return std::nullopt;
    given[*index] = &argument;
  }

  std::vector<Object> bound;
  for (auto [parameter, argument] : llvm::zip(parameters, given)) {
    if (argument ? !parameter.accepts(*argument) : !parameter.byDefault)
      return std::nullopt;
    bound.push_back(argument ? *argument : *parameter.byDefault);
  }
  return bound;
}

} // namespace tcc::aten
