#include "runtime/support/Text.h"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdio>

namespace tcc {
namespace {

struct Character {
  /// The code point, or the first byte if that starts no valid sequence.
  char32_t code;
  std::string_view bytes;
  bool valid;
};

Character takeCharacter(std::string_view &text) {
  auto take = [&](char32_t code, size_t length, bool valid) {
    Character character{code, text.substr(0, length), valid};
    text.remove_prefix(length);
    return character;
  };
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80)
    return take(lead, 1, true);
  const size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc0 || lead > 0xf4 || text.size() < length)
    return take(lead, 1, false);
  char32_t code = lead & (0x7f >> length);
  for (size_t i = 1; i < length; ++i) {
    if ((text[i] & 0xc0) != 0x80)
      return take(lead, 1, false);
    code = code << 6 | (text[i] & 0x3f);
  }
  constexpr std::array<char32_t, 5> smallest = {0, 0, 0x80, 0x800, 0x10000};
  if (code < smallest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
    return take(lead, 1, false);
  return take(code, length, true);
}

/// Controls, line separators, and the marks that change the direction of text.
bool disturbsTerminal(char32_t code) {
  return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x061c || code == 0x200e ||
         code == 0x200f || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

void appendEscape(std::string &out, char letter, char32_t code, int digits) {
  out += '\\';
  out += letter;
  while (digits-- > 0)
    out += "0123456789abcdef"[code >> (4 * digits) & 0xf];
}

template <typename Real>
std::string shortest(Real value) {
  if (std::isnan(value))
    return "nan";
  std::array<char, 32> text;
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

} // namespace

std::string printable(std::string_view text) {
  std::string out;
  while (!text.empty()) {
    const Character character = takeCharacter(text);
    if (character.valid && !disturbsTerminal(character.code))
      out += character.bytes;
    else if (character.code < 0x100)
      appendEscape(out, 'x', character.code, 2);
    else
      appendEscape(out, 'u', character.code, 4);
  }
  return out;
}

std::string quote(std::string_view name) {
  constexpr size_t longest = 200;
  return "'" + printable(name.substr(0, longest)) + (name.size() > longest ? "...'" : "'");
}

std::string jsonString(std::string_view text) {
  std::string out = "\"";
  while (!text.empty()) {
    const Character character = takeCharacter(text);
    if (!character.valid) {
      appendEscape(out, 'u', 0xfffd, 4);
    } else if (disturbsTerminal(character.code)) {
      appendEscape(out, 'u', character.code, 4);
    } else {
      if (character.code == '"' || character.code == '\\')
        out += '\\';
      out += character.bytes;
    }
  }
  return out + '"';
}

bool isUtf8(std::string_view text) {
  while (!text.empty())
    if (!takeCharacter(text).valid)
      return false;
  return true;
}

std::string formatNumber(double value) { return shortest(value); }

std::string formatNumber(float value) { return shortest(value); }

std::string formatBytes(uint64_t bytes) {
  if (bytes < 1024)
    return std::to_string(bytes) + " B";
  const int power = (static_cast<int>(std::bit_width(bytes)) - 1) / 10;
  const double amount = std::ldexp(static_cast<double>(bytes), -10 * power);
  std::array<char, 32> text;
  std::snprintf(text.data(), text.size(), "%.1f %ciB", amount, "KMGTPE"[power - 1]);
  return text.data();
}

std::string countedNoun(uint64_t count, std::string_view noun) {
  return std::to_string(count) + " " + std::string(noun) + (count == 1 ? "" : "s");
}

} // namespace tcc
