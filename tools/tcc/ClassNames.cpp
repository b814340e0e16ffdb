#include "tools/tcc/ClassNames.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"
#include "tools/tcc/TextFile.h"

#include "llvm/ADT/StringExtras.h"

namespace tcc {
namespace {

std::vector<std::string> namesFromLines(std::string_view text) {
  std::vector<std::string> names;
  for (const TextLine &line : linesOf(text))
    names.push_back(line.text);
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
    if ((!item.isInt() && !llvm::to_integer(key, index, 10)) || index >= names.size() ||
        named[index])
      throw Error("the classes must be numbered from 0, each once, but " + quote(key) + " is not");
    names[index] = item.isInt() ? key : nameFromJson(item);
    named[index] = true;
  }
  return names;
}

bool isJson(llvm::StringRef text) {
  text = text.trim();
  return (text.consume_front("{") || text.consume_front("[")) && text.ltrim().starts_with("\"");
}

} // namespace

std::vector<std::string> readClassNames(const std::string &path, int64_t count) {
  return inFile(path, [&] {
    std::string text = readText(path, "a file with one class name per line");
    auto names = isJson(text) ? namesFromJson(Json::parse(text)) : namesFromLines(text);
    if (std::ssize(names) != count)
      throw Error("it has " + countOf(names.size(), "name") + ", but the model gives " +
                  countOf(count, "score") + "; list one name per line, in the model's order");
    return names;
  });
}

} // namespace tcc
