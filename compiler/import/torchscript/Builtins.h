#pragma once

#include "compiler/import/torchscript/Value.h"

#include <functional>
#include <span>

namespace tcc::torchscript {

/// One call of a builtin, as its handler sees it.
struct BuiltinCall {
  Heap &heap;
  std::span<const Value> arguments;

  /// Throws if there are too few.
  Value operator[](size_t index) const;
  /// An argument, unless it is left out or None.
  Value getOr(size_t index, Value otherwise = {}) const;
};

/// The operators on numbers, strings, lists, tuples and dicts, which run while importing. They go
/// by their names without namespace, so "abs" is `ops.prim.abs` as well as `torch.abs`.
class Builtins {
public:
  using Handler = std::function<Value(const BuiltinCall &)>;

  /// What the first argument of an overload is.
  enum Receiver : uint8_t { Number, String, List, Mapping, Anything };

  static const Builtins &get();

  bool contains(std::string_view name) const { return overloads.contains(name); }
  /// The overload for this first argument, or null.
  const Handler *find(std::string_view name, Value first) const;

  void add(Receiver receiver, const std::string &name, Handler handler);

private:
  std::map<std::string, std::map<Receiver, Handler>, std::less<>> overloads;
};

void addNumberBuiltins(Builtins &builtins);
void addStringBuiltins(Builtins &builtins);
void addContainerBuiltins(Builtins &builtins);

/// Python's `<` on numbers and strings.
bool isLess(Heap &heap, Value a, Value b);

/// The positions that Python's `[start:end:step]`, given as arguments 1 to 3, picks from `size`.
std::vector<size_t> slicePositions(const BuiltinCall &call, size_t size);

} // namespace tcc::torchscript
