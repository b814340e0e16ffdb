#include "runtime/support/Json.h"

#include "runtime/support/Error.h"
#include "runtime/support/Limits.h"
#include "runtime/support/Text.h"

#include <charconv>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>

namespace tcc {

/// Builds the tree from RapidJSON's events, whose names it must use.
class Json::Builder : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Builder> {
public:
  bool Null() { return push(std::monostate()); }
  bool Bool(bool value) { return push(value); }
  bool String(const char *text, unsigned size, bool) { return push(std::string(text, size)); }
  bool StartObject() { return enter(); }
  bool StartArray() { return enter(); }

  bool RawNumber(const char *text, unsigned size, bool) {
    const char *end = text + size;
    int64_t integer = 0;
    if (auto [stop, error] = std::from_chars(text, end, integer);
        stop == end && error == std::errc())
      return push(integer);
    double real = 0;
    return std::from_chars(text, end, real).ptr == end && push(real);
  }

  bool EndArray(unsigned count) {
    Array array(std::make_move_iterator(stack.end() - count), std::make_move_iterator(stack.end()));
    return leave(count, std::move(array));
  }

  bool EndObject(unsigned count) {
    Object object;
    object.reserve(count);
    for (auto key = stack.end() - 2 * size_t{count}; key != stack.end(); key += 2)
      object.emplace_back(std::get<std::string>(std::move(key->value)), std::move(key[1]));
    return leave(2 * size_t{count}, std::move(object));
  }

  std::vector<Json> stack;

private:
  template <typename T>
  bool push(T value) {
    if (++valueCount > limits::jsonValues)
      throw Error("its JSON has more than " + std::to_string(limits::jsonValues) + " values");
    stack.emplace_back().value = std::move(value);
    return true;
  }

  bool enter() {
    if (++depth > limits::jsonDepth)
      throw Error("its JSON is nested more than " + std::to_string(limits::jsonDepth) + " deep");
    return true;
  }

  template <typename T>
  bool leave(size_t children, T container) {
    --depth;
    stack.resize(stack.size() - children);
    return push(std::move(container));
  }

  int64_t depth = 0;
  int64_t valueCount = 0;
};

Json Json::parse(std::string_view text) {
  constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(byteOrderMark))
    text.remove_prefix(byteOrderMark.size());
  if (text.size() > limits::jsonBytes)
    throw Error("its JSON is larger than " + formatBytes(limits::jsonBytes));
  // Parsing a copy in place keeps RapidJSON from allocating, which it does without checks.
  std::string copy(text);
  rapidjson::InsituStringStream stream(copy.data());
  rapidjson::Reader reader;
  Builder builder;
  constexpr unsigned flags = rapidjson::kParseInsituFlag | rapidjson::kParseNumbersAsStringsFlag |
                             rapidjson::kParseNanAndInfFlag;
  if (const rapidjson::ParseResult result = reader.Parse<flags>(stream, builder); !result) {
    std::string cause = rapidjson::GetParseError_En(result.Code());
    cause.pop_back();
    throw Error("its JSON is truncated or damaged at byte " + std::to_string(result.Offset()) +
                ": " + cause);
  }
  return std::move(builder.stack.back());
}

template <typename T>
const T &Json::as(const char *expected) const {
  if (const T *content = std::get_if<T>(&value))
    return *content;
  constexpr const char *kinds[] = {
      "null",     "a boolean", "an integer", "a fraction or a huge number",
      "a string", "an array",  "an object"};
  throw Error(std::string("its JSON has ") + kinds[value.index()] + " in place of " + expected);
}

bool Json::asBool() const { return as<bool>("a boolean"); }

int64_t Json::asInt() const { return as<int64_t>("an integer"); }

double Json::asNumber() const {
  return isInt() ? static_cast<double>(asInt()) : as<double>("a number");
}

const std::string &Json::asString() const { return as<std::string>("a string"); }

const Json::Array &Json::asArray() const { return as<Array>("an array"); }

const Json::Object &Json::asObject() const { return as<Object>("an object"); }

std::vector<int64_t> Json::asInts() const {
  std::vector<int64_t> integers;
  for (const Json &element : asArray())
    integers.push_back(element.asInt());
  return integers;
}

const Json *Json::find(std::string_view key) const {
  if (const Object *object = std::get_if<Object>(&value))
    for (const auto &[name, member] : *object)
      if (name == key)
        return &member;
  return nullptr;
}

const Json &Json::operator[](std::string_view key) const {
  if (const Json *member = find(key))
    return *member;
  throw Error("its JSON lacks the member " + quote(key));
}

} // namespace tcc
