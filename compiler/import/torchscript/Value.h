#pragma once

#include "runtime/support/Error.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include <cstdint>

#include <deque>
#include <map>
#include <string>
#include <variant>
#include <vector>

namespace tcc::torchscript {

struct Class;
struct Dict;
struct Function;
struct Instance;
struct Sequence;
struct TensorCell;

/// The result of an op that cannot be built, or anything computed from one. The model will be
/// refused, but running on with such values finds its other problems.
struct Unknown {
  bool likelyTensor = false;
  /// If there is one, a tensor that may resemble the value, and depends on the inputs if that does.
  TensorCell *guess = nullptr;
  bool operator==(const Unknown &) const = default;
};

/// Thrown by whatever needs to know an `Unknown` value.
class UnknownValueError : public Error {
public:
  UnknownValueError() : Error("a value is not known") {}
};

/// The cause to give for a `what` ("a loop's length") that is known only at run time.
std::string describeDependence(const std::string &what);
[[noreturn]] void failDependsOnData(const std::string &what);

/// A Python value. It is a handle, and a `Heap` owns what it refers to. As in TorchScript, element
/// types and layouts are integers; a device is a string. Asking for the wrong kind throws `Error`.
class Value {
public:
  /// None.
  Value() = default;
  Value(Unknown value) : content(value) {}
  Value(bool value) : content(value) {}
  Value(int value) : content(int64_t{value}) {}
  Value(int64_t value) : content(value) {}
  Value(double value) : content(value) {}
  template <typename T>
  Value(T *object) : content(object) {}

  bool isNone() const { return is<std::monostate>(); }
  bool isUnknown() const { return is<Unknown>(); }
  bool isBool() const { return is<bool>(); }
  bool isInt() const { return is<int64_t>(); }
  bool isFloat() const { return is<double>(); }
  bool isNumber() const { return isBool() || isInt() || isFloat(); }
  bool isString() const { return is<const std::string *>(); }
  bool isTensor() const { return is<TensorCell *>(); }
  bool isSequence() const { return is<Sequence *>(); }
  bool isDict() const { return is<Dict *>(); }
  bool isInstance() const { return is<Instance *>(); }
  bool isLikelyTensor() const { return isTensor() || (isUnknown() && asUnknown().likelyTensor); }
  bool isIdenticalTo(Value other) const { return content == other.content; }

  Unknown asUnknown() const { return std::get<Unknown>(content); }
  bool asBool() const;
  /// These two also take a narrower kind of number.
  int64_t asInt() const;
  double asFloat() const;
  const std::string &asString() const;
  TensorCell &asTensor() const;
  Sequence &asSequence() const;
  std::vector<Value> &items() const;
  Dict &asDict() const;
  Instance &asInstance() const;
  const Function &asFunction() const;

  [[noreturn]] void failExpected(const std::string &wanted) const;

private:
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(content);
  }
  template <typename T>
  T as(const char *wanted) const;

  std::variant<std::monostate, Unknown, bool, int64_t, double, const std::string *, TensorCell *,
               Sequence *, Dict *, Instance *, const Function *>
      content;
};

/// A list or a tuple.
struct Sequence {
  std::vector<Value> items;
  bool isTuple = false;
};

struct Dict {
  /// In order of insertion.
  std::vector<std::pair<Value, Value>> entries;
};

/// A module, a member of an enum, or an object of another class.
struct Instance {
  /// Null for a class that is built into PyTorch, such as the packed weights of a quantized layer.
  const Class *type = nullptr;
  std::map<std::string, Value, std::less<>> attributes;
  /// Those that the file holds, in its order.
  std::vector<std::string> savedNames;
  /// For a module, its name in the model: "layer1.0.conv1".
  std::string path;

  bool isModule() const;
};

struct Arguments {
  std::vector<Value> positional;
  std::vector<std::pair<std::string_view, Value>> named;
};

/// Owns all values until the import ends, so they may form cycles. It also counts the steps taken:
/// since making a value takes steps, one limit bounds both time and memory.
class Heap {
public:
  /// Throws `Error` once the limit is passed.
  void spend(uint64_t count);

  Value string(std::string text);
  Value list(std::vector<Value> items = {});
  Value tuple(std::vector<Value> items);
  Value dict();
  Value instance(const Class *type);

  /// Python's `==`.
  bool equal(Value a, Value b, int64_t depth = 0);
  /// Python's `str`, less the elements of tensors.
  std::string toString(Value value, int64_t depth = 0);
  /// Runs `body`, and returns whether it has left alone all containers and objects that were there.
  bool isUnchangedBy(llvm::function_ref<void()> body);
  /// The value under `key`, or null.
  Value *find(Dict &dict, Value key);
  /// Python's `container[key]`, and `container[key] = item`.
  Value getItem(Value container, Value key);
  void setItem(Value container, Value key, Value item);

private:
  uint64_t steps = 0;
  std::deque<std::string> strings;
  std::deque<Sequence> sequences;
  std::deque<Dict> dicts;
  std::deque<Instance> instances;
};

/// Throws if a walk through a value has gone too deep, as one through a cycle does.
void checkNesting(int64_t depth);

/// An index that may count from the end. Throws if it is out of range.
size_t wrapIndex(int64_t index, size_t size);

} // namespace tcc::torchscript
