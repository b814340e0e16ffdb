#include "tools/tcc/ClassNames.h"

#include "runtime/support/Failure.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

namespace tcc {
namespace {

/// Text as Windows programs save it, in UTF-8.
std::string decodeText(llvm::StringRef bytes) {
  std::string text;
  if (llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()})) {
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(bytes.data(), bytes.size()), text))
      throw Error("its UTF-16 text is damaged; save it again as UTF-8");
    return text;
  }
  if (bytes.contains('\0'))
    throw Error("it is not text; give a file with one class name per line");
  bytes.consume_front("\xef\xbb\xbf");
  if (isUtf8(bytes))
    return bytes.str();
  std::vector<llvm::UTF16> latin1(bytes.bytes_begin(), bytes.bytes_end());
  llvm::convertUTF16ToUTF8String(latin1, text);
  return text;
}

std::vector<std::string> namesFromLines(llvm::StringRef text) {
  std::vector<std::string> names;
  while (!text.empty()) {
    llvm::StringRef line = text.take_until([](char c) { return c == '\n' || c == '\r'; });
    text = text.substr(line.size() + 1);
    if (!line.trim().empty())
      names.push_back(line.trim().str());
  }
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
    std::string text = decodeText(mapFile(path).view());
    auto names = isJson(text) ? namesFromJson(Json::parse(text)) : namesFromLines(text);
    if (std::ssize(names) != count)
      throw Error("it has " + countOf(names.size(), "name") + ", but the model gives " +
                  countOf(count, "score") + "; list one name per line, in the model's order");
    return names;
  });
}

} // namespace tcc
