#include "compiler/import/torchscript/Builtins.h"

#include "runtime/support/Text.h"

#include <algorithm>
#include <cctype>
#include <charconv>

namespace tcc::torchscript {
namespace {

using Call = const BuiltinCall &;

constexpr size_t npos = std::string_view::npos;
constexpr std::string_view whitespace = " \t\n\r\f\v";

/// An argument that is about to be read through.
std::string_view textOf(Call c, size_t index) {
  c.heap.spend(c[index].asString().size());
  return c[index].asString();
}

/// Pays for the worst case of a search for argument 1 in argument 0.
std::string_view needleOf(Call c) {
  c.heap.spend(textOf(c, 0).size() * textOf(c, 1).size() / 64);
  return c[1].asString();
}

/// Argument 0 between the bounds that arguments 2 and 3 may give, and where that part starts.
std::pair<std::string_view, int64_t> boundedText(Call c) {
  std::string_view text = textOf(c, 0);
  auto size = static_cast<int64_t>(text.size());
  int64_t start = c.getOr(2, 0).asInt(), end = c.getOr(3, -1).asInt();
  start = std::clamp(start < 0 ? start + size : start, int64_t{0}, size);
  // TorchScript writes an open end as -1.
  end = std::clamp(end < 0 ? end + size + 1 : end, start, size);
  return {text.substr(start, end - start), start};
}

/// Puts the later arguments in place of each "{}", or with `percent` of each "%d" and the like.
Value format(Call c, bool percent) {
  std::string_view pattern = textOf(c, 0);
  std::string text;
  size_t next = 1;
  for (size_t i = 0; i < pattern.size(); ++i) {
    std::string_view pair = pattern.substr(i, 2);
    if (percent ? pair.size() < 2 || pair[0] != '%' : pair != "{}") {
      text += pattern[i];
      continue;
    }
    text += pair == "%%" ? "%" : c.heap.toString(c[next++]);
    ++i;
  }
  return c.heap.string(std::move(text));
}

Value strip(Call c, bool left, bool right) {
  std::string_view text = textOf(c, 0), blanks = c.getOr(1).isNone() ? whitespace : needleOf(c);
  if (left)
    text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  if (right)
    text = text.substr(0, text.find_last_not_of(blanks) + 1);
  return c.heap.string(std::string(text));
}

/// Cuts argument 0 at argument 1, or at runs of whitespace, at most `cuts` times if not negative.
std::vector<Value> split(Call c, int64_t cuts) {
  bool atBlanks = c.getOr(1).isNone();
  std::string_view text = textOf(c, 0), separator = atBlanks ? " " : needleOf(c);
  if (separator.empty())
    throw Error("a separator must not be empty");
  std::vector<Value> parts;
  while (true) {
    if (atBlanks && text.find_first_not_of(whitespace) == npos)
      return parts;
    if (atBlanks)
      text.remove_prefix(text.find_first_not_of(whitespace));
    size_t end = atBlanks ? text.find_first_of(whitespace) : text.find(separator);
    if (static_cast<int64_t>(parts.size()) == cuts)
      end = npos;
    parts.push_back(c.heap.string(std::string(text.substr(0, end))));
    if (end == npos)
      return parts;
    text.remove_prefix(end + separator.size());
  }
}

Value join(Heap &heap, const std::vector<Value> &parts, const std::string &separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) {
    heap.spend(1 + separator.size() + parts[i].asString().size());
    text += (i ? separator : "") + parts[i].asString();
  }
  return heap.string(std::move(text));
}

template <typename Number>
Value parse(Call c) {
  const std::string &text = strip(c, true, true).asString();
  Number number{};
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    throw Error("cannot convert " + quote(text) + " to a number");
  return number;
}

} // namespace

void addStringBuiltins(Builtins &builtins) {
  auto add = [&](const char *name, Builtins::Handler handler) {
    builtins.add(Builtins::String, name, std::move(handler));
  };
  builtins.add(Builtins::Anything, "str",
               [](Call c) { return c.heap.string(c.heap.toString(c[0])); });
  builtins.add(Builtins::Number, "chr",
               [](Call c) { return c.heap.string({static_cast<char>(c[0].asInt())}); });
  add("ord", [](Call c) { return int{static_cast<unsigned char>(c[0].asString().c_str()[0])}; });
  add("int", parse<int64_t>);
  add("float", parse<double>);
  add("len", [](Call c) { return static_cast<int64_t>(c[0].asString().size()); });
  add("add", [](Call c) { return c.heap.string(c[0].asString() + c[1].asString()); });
  add("format", [](Call c) { return format(c, false); });
  add("percentFormat", [](Call c) { return format(c, true); });
  add("strip", [](Call c) { return strip(c, true, true); });
  add("lstrip", [](Call c) { return strip(c, true, false); });
  add("rstrip", [](Call c) { return strip(c, false, true); });
  add("split", [](Call c) { return c.heap.list(split(c, c.getOr(2, -1).asInt())); });
  add("join", [](Call c) { return join(c.heap, c[1].items(), c[0].asString()); });
  add("replace",
      [](Call c) { return join(c.heap, split(c, c.getOr(3, -1).asInt()), c[2].asString()); });
  add("startswith", [](Call c) { return boundedText(c).first.starts_with(c[1].asString()); });
  add("endswith", [](Call c) { return boundedText(c).first.ends_with(c[1].asString()); });
  add("find", [](Call c) {
    auto [text, start] = boundedText(c);
    size_t found = text.find(needleOf(c));
    return found == npos ? int64_t{-1} : start + static_cast<int64_t>(found);
  });
  add("slice", [](Call c) {
    std::string text;
    for (size_t position : slicePositions(c, c[0].asString().size()))
      text += c[0].asString()[position];
    return c.heap.string(std::move(text));
  });
  add("list", [](Call c) {
    std::vector<Value> characters;
    for (char character : c[0].asString())
      characters.push_back(c.heap.string({character}));
    return c.heap.list(std::move(characters));
  });

  auto mapCharacters = [&](const char *name, int (*change)(int)) {
    add(name, [=](Call c) {
      std::string text = c[0].asString();
      for (char &character : text)
        character = static_cast<char>(change(static_cast<unsigned char>(character)));
      return c.heap.string(std::move(text));
    });
  };
  mapCharacters("lower", std::tolower);
  mapCharacters("upper", std::toupper);
  auto testCharacters = [&](const char *name, int (*holds)(int)) {
    add(name, [=](Call c) {
      std::string_view text = textOf(c, 0);
      return !text.empty() && std::ranges::all_of(text, [&](unsigned char x) { return holds(x); });
    });
  };
  testCharacters("isdigit", std::isdigit);
  testCharacters("isalpha", std::isalpha);
  testCharacters("isalnum", std::isalnum);
  testCharacters("isspace", std::isspace);

  // A device is its name, such as "cuda:0".
  add("device", [](Call c) { return c[0]; });
  add("type", [](Call c) {
    std::string_view device = textOf(c, 0);
    return c.heap.string(std::string(device.substr(0, device.find(':'))));
  });
}

} // namespace tcc::torchscript
