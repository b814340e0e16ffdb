#pragma once

#include "runtime/support/Bytes.h"

#include <deque>
#include <string>
#include <vector>

/// Python's pickle format, protocols 0 to 5, read as data. Nothing is imported or called.
namespace tcc::pickle {

enum class Kind : uint8_t {
  None,
  Bool,
  Int,
  BigInt,
  Float,
  String,
  Bytes,
  Tuple,
  List,
  Set,
  Dict,
  /// A class or function, by name.
  Global,
  /// The call that would have made an object.
  Object,
  /// A reference to something outside the pickle, which `arguments` identifies.
  PersistentId,
};

/// Values may be shared, cyclic and nested to any depth: whoever walks them bounds the walk.
struct Value {
  Kind kind = Kind::None;
  /// Of an Int or a Bool.
  int64_t integer = 0;
  double real = 0;
  /// The content of a String or Bytes. "module.name" for a Global, and for an Object made by one.
  std::string_view text;
  /// The elements of a Tuple, List or Set, and what was appended to an Object.
  std::vector<const Value *> items;
  /// The pairs of a Dict, which OrderedDict becomes too, and what was assigned into an Object.
  std::vector<std::pair<const Value *, const Value *>> entries;
  /// For an Object, always a Tuple.
  const Value *arguments = nullptr;
  /// What BUILD gave an Object, usually the Dict of its attributes; or null.
  const Value *state = nullptr;

  bool isSequence() const { return kind == Kind::Tuple || kind == Kind::List; }
  bool isObject(std::string_view maker) const { return kind == Kind::Object && text == maker; }

  /// The entry with a string key, or null.
  const Value *find(std::string_view key) const;

  /// These throw Error for a value of another kind, or a sequence that is too short.
  int64_t asInt() const;
  std::string_view asString() const;
  std::vector<int64_t> asInts() const;
  const Value &operator[](size_t index) const;
};

/// A short, printable text for `value`, much as Python would write it.
std::string describe(const Value &value);

/// One pickle and all its values.
class Document {
public:
  /// Reads the pickle at the start of `input`. Throws Error.
  explicit Document(Bytes input);
  Document(Document &&) = default;

  const Value &root() const { return *result; }

  /// How many bytes of the input it took.
  size_t byteSize() const { return consumed; }

  const std::deque<Value> &allValues() const { return values; }

private:
  class Reader;

  Bytes input;
  std::deque<Value> values;
  std::deque<std::string> strings;
  const Value *result = nullptr;
  size_t consumed = 0;
};

} // namespace tcc::pickle
