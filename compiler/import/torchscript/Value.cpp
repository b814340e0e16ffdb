#include "compiler/import/torchscript/Value.h"

#include "compiler/import/Problems.h"
#include "compiler/import/torchscript/Code.h"
#include "compiler/import/torchscript/Limits.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <array>
#include <utility>

#include <ranges>

namespace tcc::torchscript {
namespace {

/// What an object costs beside its elements, so that steps stay a fair measure of memory.
constexpr uint64_t objectSteps = 4;

} // namespace

std::string describeDependence(const std::string &what) {
  return what + " depends on the input's values, but tcc settles control flow while compiling, "
                "from shapes alone; compute both sides and choose with torch.where, or trace "
                "the model if every input takes the same path";
}

void failDependsOnData(const std::string &what) { throw DefiniteError(describeDependence(what)); }

void Value::failExpected(const std::string &wanted) const {
  if (isUnknown())
    throw UnknownValueError();
  constexpr std::array<const char *, std::variant_size_v<decltype(content)>> kinds{
      "None",     "",       "a bool", "an int",    "a float",   "a string",
      "a tensor", "a list", "a dict", "an object", "a function"};
  throw Error("expected " + wanted + " but found " + kinds[content.index()]);
}

template <typename T>
T Value::as(const char *wanted) const {
  // The code was type-checked, so a tensor in place of a number is one that `item()` gave.
  if (std::is_arithmetic_v<T> && isTensor())
    failDependsOnData("a number that steers the code");
  if (!is<T>())
    failExpected(wanted);
  return std::get<T>(content);
}

bool Value::asBool() const { return as<bool>("a bool"); }
int64_t Value::asInt() const { return isBool() ? asBool() : as<int64_t>("an int"); }
double Value::asFloat() const { return isBool() || isInt() ? asInt() : as<double>("a number"); }
const std::string &Value::asString() const { return *as<const std::string *>("a string"); }
TensorCell &Value::asTensor() const { return *as<TensorCell *>("a tensor"); }
Sequence &Value::asSequence() const { return *as<Sequence *>("a list or a tuple"); }
std::vector<Value> &Value::items() const { return asSequence().items; }
Dict &Value::asDict() const { return *as<Dict *>("a dict"); }
Instance &Value::asInstance() const { return *as<Instance *>("an object"); }
const Function &Value::asFunction() const { return *as<const Function *>("a function"); }

bool Instance::isModule() const { return type && type->kind == Class::Module; }

void Heap::spend(uint64_t count) {
  steps += std::min<uint64_t>(count, limits::steps + 1);
  if (steps > limits::steps)
    throw Error("the model's code takes more than the limit of " +
                countedNoun(limits::steps, "step") + "; a loop may never end");
}

bool Heap::isUnchangedBy(llvm::function_ref<void()> body) {
  auto contents = [&, lists = sequences.size(), maps = dicts.size(), objects = instances.size()] {
    std::vector<Value> all;
    auto add = [&](const auto &values) {
      all.insert(all.end(), values.begin(), values.end());
      all.emplace_back(std::ssize(all));
    };
    for (size_t i = 0; i < lists; ++i)
      add(sequences[i].items);
    for (size_t i = 0; i < maps; ++i)
      add(std::views::values(dicts[i].entries));
    for (size_t i = 0; i < objects; ++i)
      add(std::views::values(instances[i].attributes));
    spend(all.size() / 16);
    return all;
  };
  std::vector<Value> before = contents();
  body();
  return std::ranges::equal(before, contents(), &Value::isIdenticalTo);
}

Value Heap::string(std::string text) {
  spend(objectSteps + text.size());
  return &std::as_const(strings.emplace_back(std::move(text)));
}

Value Heap::list(std::vector<Value> items) {
  spend(objectSteps + items.size());
  return &sequences.emplace_back(Sequence{std::move(items)});
}

Value Heap::tuple(std::vector<Value> items) {
  Value result = list(std::move(items));
  result.asSequence().isTuple = true;
  return result;
}

Value Heap::dict() {
  spend(objectSteps);
  return &dicts.emplace_back();
}

Value Heap::instance(const Class *type) {
  spend(2 * objectSteps);
  return &instances.emplace_back(Instance{type});
}

bool Heap::equal(Value a, Value b, int64_t depth) {
  checkNesting(depth);
  spend(1);
  if (a.isUnknown() || b.isUnknown())
    throw UnknownValueError();
  if (a.isNumber() && b.isNumber())
    return a.isFloat() || b.isFloat() ? a.asFloat() == b.asFloat() : a.asInt() == b.asInt();
  if (a.isIdenticalTo(b))
    return true;
  if ((a.isTensor() || b.isTensor()) && !a.isNone() && !b.isNone())
    failDependsOnData("a comparison");
  if (a.isString() && b.isString()) {
    spend(a.asString().size() / 64);
    return a.asString() == b.asString();
  }
  if (a.isSequence() && b.isSequence())
    return std::ranges::equal(a.items(), b.items(),
                              [&](Value x, Value y) { return equal(x, y, depth + 1); });
  if (!a.isDict() || !b.isDict() || a.asDict().entries.size() != b.asDict().entries.size())
    return false;
  return std::ranges::all_of(a.asDict().entries, [&](const auto &entry) {
    Value *other = find(b.asDict(), entry.first);
    return other && equal(entry.second, *other, depth + 1);
  });
}

std::string Heap::toString(Value value, int64_t depth) {
  checkNesting(depth);
  spend(objectSteps);
  if (value.isUnknown())
    throw UnknownValueError();
  if (value.isNone())
    return "None";
  if (value.isBool())
    return value.asBool() ? "True" : "False";
  if (value.isInt())
    return std::to_string(value.asInt());
  if (value.isFloat()) {
    std::string text = formatNumber(value.asFloat());
    return text.find_first_of(".en") == std::string::npos ? text + "." : text;
  }
  if (value.isString()) {
    spend(value.asString().size());
    return value.asString();
  }
  if (!value.isSequence())
    return value.isTensor() ? "<tensor>" : value.isDict() ? "<dict>" : "<object>";
  std::string text;
  for (Value item : value.items())
    text += (text.empty() ? "" : ", ") + toString(item, depth + 1);
  return value.asSequence().isTuple ? "(" + text + ")" : "[" + text + "]";
}

Value *Heap::find(Dict &dict, Value key) {
  if (key.isDict() || key.isSequence())
    key.failExpected("a string, a number or a tensor as a key");
  for (auto &[candidate, value] : dict.entries) {
    spend(1);
    if (key.isTensor() && candidate.isTensor() ? key.isIdenticalTo(candidate)
                                               : equal(key, candidate))
      return &value;
  }
  return nullptr;
}

Value Heap::getItem(Value container, Value key) {
  if (container.isString()) {
    const std::string &text = container.asString();
    return string(text.substr(wrapIndex(key.asInt(), text.size()), 1));
  }
  if (!container.isDict())
    return container.items()[wrapIndex(key.asInt(), container.items().size())];
  if (Value *found = find(container.asDict(), key))
    return *found;
  throw Error("a dict has no key " + quote(toString(key)));
}

void Heap::setItem(Value container, Value key, Value item) {
  if (!container.isDict())
    container.items()[wrapIndex(key.asInt(), container.items().size())] = item;
  else if (Value *found = find(container.asDict(), key))
    *found = item;
  else
    container.asDict().entries.emplace_back(key, item);
}

void checkNesting(int64_t depth) {
  if (depth > limits::nesting)
    throw Error("a value holds itself, or nests deeper than the limit of " +
                countedNoun(limits::nesting, "level"));
}

size_t wrapIndex(int64_t index, size_t size) {
  auto count = static_cast<int64_t>(size);
  if (index < -count || index >= count)
    throw Error("index " + std::to_string(index) + " is out of range for " +
                countedNoun(size, "item"));
  return index < 0 ? index + count : index;
}

} // namespace tcc::torchscript
