#include "runtime/io/Pickle.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

namespace tcc::pickle {
namespace {

[[noreturn]] void unexpected(const Value &value, std::string_view expected) {
  throw Error("its pickle has " + describe(value) + " in place of " + std::string(expected));
}

constexpr size_t longestDescription = 100;

void appendDescription(std::string &out, const Value &value);

template <typename Range, typename AppendOne>
void appendList(std::string &out, std::string_view brackets, const Range &range,
                const AppendOne &appendOne) {
  out += brackets[0];
  for (const auto &element : range) {
    if (&element != &range.front())
      out += ", ";
    // Also what ends a cycle.
    if (out.size() >= longestDescription) {
      out += "...";
      break;
    }
    appendOne(element);
  }
  out += brackets[1];
}

void appendDescription(std::string &out, const Value &value) {
  auto appendItem = [&](const Value *item) { appendDescription(out, *item); };
  switch (value.kind) {
  case Kind::None:
    out += "None";
    return;
  case Kind::Bool:
    out += value.integer ? "True" : "False";
    return;
  case Kind::Int:
    out += std::to_string(value.integer);
    return;
  case Kind::BigInt:
    out += "<an integer of over 64 bits>";
    return;
  case Kind::Float:
    out += formatNumber(value.real);
    return;
  case Kind::String:
    out += quote(value.text);
    return;
  case Kind::Bytes:
    out += "<" + countedNoun(value.text.size(), "byte") + ">";
    return;
  case Kind::Tuple:
    return appendList(out, "()", value.items, appendItem);
  case Kind::List:
    return appendList(out, "[]", value.items, appendItem);
  case Kind::Set:
    return appendList(out, "{}", value.items, appendItem);
  case Kind::Dict:
    return appendList(out, "{}", value.entries, [&](const auto &entry) {
      appendItem(entry.first);
      out += ": ";
      appendItem(entry.second);
    });
  case Kind::Global:
    out += printable(value.text.substr(0, longestDescription));
    return;
  case Kind::Object:
    out += "<" + printable(value.text.substr(0, longestDescription)) + " object>";
    return;
  case Kind::PersistentId:
    out += "<a persistent id>";
    return;
  }
}

} // namespace

std::string describe(const Value &value) {
  std::string text;
  appendDescription(text, value);
  return text;
}

const Value *Value::find(std::string_view key) const {
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry)
    if (entry->first->kind == Kind::String && entry->first->text == key)
      return entry->second;
  return nullptr;
}

int64_t Value::asInt() const {
  if (kind == Kind::BigInt)
    throw Error("its pickle has a number that overflows 64 bits");
  if (kind != Kind::Int && kind != Kind::Bool)
    unexpected(*this, "an integer");
  return integer;
}

std::string_view Value::asString() const {
  if (kind != Kind::String)
    unexpected(*this, "a string");
  return text;
}

std::vector<int64_t> Value::asInts() const {
  if (!isSequence())
    unexpected(*this, "a list of integers");
  std::vector<int64_t> integers;
  integers.reserve(items.size());
  for (const Value *item : items)
    integers.push_back(item->asInt());
  return integers;
}

const Value &Value::operator[](size_t index) const {
  if (!isSequence() || index >= items.size())
    unexpected(*this, "a tuple of at least " + countedNoun(index + 1, "item"));
  return *items[index];
}

} // namespace tcc::pickle
