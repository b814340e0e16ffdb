#pragma once

#include "runtime/support/Text.h"

#include <cmath>
#include <concepts>
#include <utility>

namespace tcc {

/// Builds JSON text on one line. A number that is not finite becomes null.
class JsonWriter {
public:
  JsonWriter &key(std::string_view name) {
    append(jsonString(name) + ": ");
    needsComma = false;
    return *this;
  }

  void null() { append("null"); }
  void value(std::string_view string) { append(jsonString(string)); }
  void value(std::same_as<bool> auto truth) { append(truth ? "true" : "false"); }
  void value(std::signed_integral auto number) { append(std::to_string(number)); }
  void value(std::floating_point auto number) {
    append(std::isfinite(number) ? formatNumber(number) : "null");
  }

  void values(const auto &range) {
    array([&] {
      for (const auto &item : range)
        value(item);
    });
  }

  void array(const auto &writeItems) { nest("[", writeItems, "]"); }
  void object(const auto &writeMembers) { nest("{", writeMembers, "}"); }

  /// The text written since the last call.
  std::string take() { return std::exchange(text, {}); }

private:
  void append(std::string_view item) {
    text += needsComma ? ", " : "";
    text += item;
    needsComma = true;
  }

  void nest(std::string_view open, const auto &writeContent, std::string_view close) {
    append(open);
    needsComma = false;
    writeContent();
    text += close;
    needsComma = true;
  }

  std::string text;
  bool needsComma = false;
};

} // namespace tcc
