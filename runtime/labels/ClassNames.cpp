#include "runtime/labels/ClassNames.h"

#include "runtime/labels/TextFile.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"

#include <charconv>

namespace tcc {
namespace {

std::vector<std::string> namesFromLines(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view line : linesOf(text))
    if (!trimmed(line).empty())
      names.emplace_back(trimmed(line));
  return names;
}

/// Keras pairs each name with an ID before it.
std::string nameFromJson(const Json &item) {
  return item.isArray() && !item.asArray().empty() ? item.asArray().back().asString()
                                                   : item.asString();
}

std::vector<std::string> namesFromJson(const Json &root) {
  const Json &json = root.find("id2label") ? root["id2label"] : root;
  std::vector<std::string> names;
  if (json.isArray()) {
    for (const Json &item : json.asArray())
      names.push_back(nameFromJson(item));
    return names;
  }
  names.resize(json.asObject().size());
  std::vector<bool> named(names.size());
  for (const auto &[key, item] : json.asObject()) {
    // torchvision's class_to_idx goes from names to numbers.
    uint64_t index = item.isInt() ? item.asInt() : names.size();
    const char *end = key.data() + key.size();
    if ((!item.isInt() && std::from_chars(key.data(), end, index).ptr != end) ||
        index >= names.size() || named[index])
      throw Error("the classes must be numbered from 0, each once, but " + quote(key) + " is not");
    names[index] = item.isInt() ? key : nameFromJson(item);
    named[index] = true;
  }
  return names;
}

bool isJson(std::string_view text) {
  text = trimmed(text);
  return (text.starts_with('{') || text.starts_with('[')) &&
         trimmed(text.substr(1)).starts_with('"');
}

} // namespace

std::vector<std::string> readClassNames(const InputFile &file, std::optional<int64_t> count) {
  return inFile(file.name(), [&] {
    std::string text = readText(file, "a file with one class name per line");
    auto names = file.name().ends_with(".json") || isJson(text) ? namesFromJson(Json::parse(text))
                                                                : namesFromLines(text);
    if (count && std::ssize(names) != count)
      throw Error("it has " + countedNoun(names.size(), "name") + ", but the model gives " +
                  countedNoun(*count, "score") + "; list one name per line, in the model's order");
    return names;
  });
}

} // namespace tcc
