#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace tcc {

/// A parsed JSON value. Asking for the wrong kind, or for a missing member, throws Error.
class Json {
public:
  using Array = std::vector<Json>;
  /// Members in the order of the text.
  using Object = std::vector<std::pair<std::string, Json>>;

  /// Also takes the NaN and Infinity that Python writes. Nesting is limited.
  static Json parse(std::string_view text);

  bool isNull() const { return std::holds_alternative<std::monostate>(value); }
  bool isBool() const { return std::holds_alternative<bool>(value); }
  bool isInt() const { return std::holds_alternative<int64_t>(value); }
  bool isNumber() const { return isInt() || std::holds_alternative<double>(value); }
  bool isString() const { return std::holds_alternative<std::string>(value); }
  bool isArray() const { return std::holds_alternative<Array>(value); }
  bool isObject() const { return std::holds_alternative<Object>(value); }

  bool asBool() const;
  int64_t asInt() const;
  double asNumber() const;
  const std::string &asString() const;
  const Array &asArray() const;
  const Object &asObject() const;
  std::vector<int64_t> asInts() const;

  /// A member, or null if there is none or this is no object. The search is linear.
  const Json *find(std::string_view key) const;
  const Json &operator[](std::string_view key) const;

private:
  class Builder;
  template <typename T>
  const T &as(const char *expected) const;

  std::variant<std::monostate, bool, int64_t, double, std::string, Array, Object> value;
};

} // namespace tcc
