#include "compiler/import/torchscript/Builtins.h"

#include <algorithm>

namespace tcc::torchscript {
namespace {

void addComparisons(Builtins &builtins) {
  auto add = [&](const char *name, bool (*holds)(Heap &, Value, Value)) {
    builtins.add(Builtins::Anything, name,
                 [=](const BuiltinCall &c) { return holds(c.heap, c[0], c[1]); });
  };
  add("eq", [](Heap &heap, Value a, Value b) { return heap.equal(a, b); });
  add("ne", [](Heap &heap, Value a, Value b) { return !heap.equal(a, b); });
  add("lt", isLess);
  add("gt", [](Heap &heap, Value a, Value b) { return isLess(heap, b, a); });
  add("le", [](Heap &heap, Value a, Value b) { return isLess(heap, a, b) || heap.equal(a, b); });
  add("ge", [](Heap &heap, Value a, Value b) { return isLess(heap, b, a) || heap.equal(a, b); });
}

/// What the code may ask of PyTorch itself. The answers are those of a plain call on the CPU.
void addEnvironment(Builtins &builtins) {
  auto answer = [&](std::initializer_list<const char *> names, Value value) {
    for (const char *name : names)
      builtins.add(Builtins::Anything, name, [=](const BuiltinCall &) { return value; });
  };
  answer({"is_autocast_enabled", "is_autocast_cpu_enabled", "is_tracing", "has_torch_function",
          "are_deterministic_algorithms_enabled"},
         false);
  answer({"is_scripting"}, true);
  answer({"warn", "manual_seed"}, Value());
}

} // namespace

Value BuiltinCall::operator[](size_t index) const {
  if (index >= arguments.size())
    throw Error("a call has too few arguments");
  return arguments[index];
}

Value BuiltinCall::getOr(size_t index, Value otherwise) const {
  return index < arguments.size() && !arguments[index].isNone() ? arguments[index] : otherwise;
}

const Builtins &Builtins::get() {
  static const Builtins all = [] {
    Builtins builtins;
    addComparisons(builtins);
    addEnvironment(builtins);
    addNumberBuiltins(builtins);
    addStringBuiltins(builtins);
    addContainerBuiltins(builtins);
    return builtins;
  }();
  return all;
}

const Builtins::Handler *Builtins::find(std::string_view name, Value first) const {
  auto named = overloads.find(name);
  if (named == overloads.end())
    return nullptr;
  Receiver receiver = first.isNumber()     ? Number
                      : first.isString()   ? String
                      : first.isSequence() ? List
                      : first.isDict()     ? Mapping
                                           : Anything;
  for (Receiver candidate : {receiver, Anything})
    if (auto found = named->second.find(candidate); found != named->second.end())
      return &found->second;
  return nullptr;
}

void Builtins::add(Receiver receiver, const std::string &name, Handler handler) {
  overloads[name][receiver] = std::move(handler);
}

bool isLess(Heap &heap, Value a, Value b) {
  heap.spend(1 + (a.isString() ? a.asString().size() / 64 : 0));
  if (a.isString())
    return a.asString() < b.asString();
  return a.isFloat() || b.isFloat() ? a.asFloat() < b.asFloat() : a.asInt() < b.asInt();
}

std::vector<size_t> slicePositions(const BuiltinCall &call, size_t size) {
  auto count = static_cast<int64_t>(size);
  int64_t step = std::clamp(call.getOr(3, 1).asInt(), -count - 1, count + 1);
  if (step == 0)
    throw Error("a slice's step must not be zero");
  int64_t lowest = step > 0 ? 0 : -1, highest = lowest + count;
  auto bound = [&](size_t argument, int64_t open) {
    // Before PyTorch 1.10, an open bound was written as the largest int, even at the start.
    int64_t given = call.getOr(argument, INT64_MAX).asInt();
    return given == INT64_MAX ? open
                              : std::clamp(given < 0 ? given + count : given, lowest, highest);
  };
  int64_t start = bound(1, step > 0 ? lowest : highest),
          end = bound(2, step > 0 ? highest : lowest);
  std::vector<size_t> positions;
  for (int64_t i = start; step > 0 ? i < end : i > end; i += step)
    positions.push_back(i);
  return positions;
}

} // namespace tcc::torchscript
