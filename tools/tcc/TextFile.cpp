#include "tools/tcc/TextFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"

namespace tcc {

std::string readText(const std::string &path, std::string_view wanted) {
  Bytes content = mapFile(path);
  llvm::StringRef bytes = content.view();
  std::string text;
  if (llvm::hasUTF16ByteOrderMark({bytes.data(), bytes.size()})) {
    if (!llvm::convertUTF16ToUTF8String(llvm::ArrayRef(bytes.data(), bytes.size()), text))
      throw Error("its UTF-16 text is damaged; save it again as UTF-8");
    return text;
  }
  if (bytes.contains('\0'))
    throw Error("it is not text; give " + std::string(wanted));
  bytes.consume_front("\xef\xbb\xbf");
  if (isUtf8(bytes))
    return bytes.str();
  std::vector<llvm::UTF16> latin1(bytes.bytes_begin(), bytes.bytes_end());
  llvm::convertUTF16ToUTF8String(latin1, text);
  return text;
}

std::vector<TextLine> linesOf(std::string_view whole) {
  std::vector<TextLine> lines;
  llvm::StringRef text = whole;
  for (int64_t number = 1; !text.empty(); ++number) {
    llvm::StringRef line = text.take_until([](char c) { return c == '\n' || c == '\r'; });
    text = text.substr(line.size());
    text = text.substr(text.starts_with("\r\n") ? 2 : 1);
    if (!line.trim().empty())
      lines.push_back({number, line.trim().str()});
  }
  return lines;
}

} // namespace tcc
