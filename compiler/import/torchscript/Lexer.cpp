#include "compiler/import/torchscript/Lexer.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc::torchscript {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }

/// Bytes beyond ASCII are letters, since a Python name may hold any alphabet.
bool isLetter(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' ||
         static_cast<unsigned char>(c) >= 0x80;
}

bool isOneOf(char c, std::string_view set) { return set.find(c) != std::string_view::npos; }

} // namespace

void Lexer::fail(size_t offset, const std::string &cause) const {
  throw Error("line " + std::to_string(lineNumberAt(source, offset)) + ": " + cause);
}

char Lexer::peek(size_t ahead) const {
  return position + ahead < source.size() ? source[position + ahead] : '\0';
}

void Lexer::skipBlanks() {
  while (position < source.size()) {
    if (peek() == '#')
      position = std::min(source.find('\n', position), source.size());
    else if (isOneOf(peek(), " \t\r") || (peek() == '\n' && openBrackets > 0))
      ++position;
    else
      return;
  }
}

void Lexer::startLine() {
  size_t lineStart = position;
  for (skipBlanks(); peek() == '\n'; skipBlanks())
    lineStart = ++position;
  size_t indent = position < source.size() ? position - lineStart : 0;
  if (indent > indents.back()) {
    indents.push_back(indent);
    ++pendingIndents;
  }
  for (; indent < indents.back(); --pendingIndents)
    indents.pop_back();
  if (indent != indents.back())
    fail(position, "the indentation matches no enclosing block");
  atLineStart = false;
}

Token Lexer::take(Token::Kind kind, size_t length) {
  Token token{kind, source.substr(position, length), position};
  position += length;
  return token;
}

size_t Lexer::nameLength() const {
  size_t length = 0;
  while (isLetter(peek(length)) || isDigit(peek(length)))
    ++length;
  return length;
}

size_t Lexer::numberLength() const {
  size_t length = 1;
  while (isDigit(peek(length)) || isOneOf(peek(length), ".eEj") ||
         (isOneOf(peek(length), "+-") && isOneOf(peek(length - 1), "eE")))
    ++length;
  return length;
}

size_t Lexer::stringLength() const {
  for (size_t length = 1; position + length < source.size() && peek(length) != '\n'; ++length) {
    if (peek(length) == peek())
      return length + 1;
    if (peek(length) == '\\')
      ++length;
  }
  fail(position, "a string does not end");
}

Token Lexer::next() {
  if (atLineStart)
    startLine();
  if (pendingIndents != 0) {
    bool deeper = pendingIndents > 0;
    pendingIndents += deeper ? -1 : 1;
    return take(deeper ? Token::Indent : Token::Dedent, 0);
  }
  skipBlanks();
  if (position == source.size()) {
    // A last line that lacks its line break is given one.
    bool lineIsOpen = openBrackets == 0 && indents.size() > 1;
    atLineStart = lineIsOpen;
    return take(lineIsOpen ? Token::Newline : Token::End, 0);
  }

  char c = peek();
  if (c == '\n') {
    atLineStart = true;
    return take(Token::Newline, 1);
  }
  if (isLetter(c))
    return take(Token::Name, nameLength());
  if (isDigit(c))
    return take(Token::Number, numberLength());
  if (isOneOf(c, "\"'"))
    return take(Token::String, stringLength());
  if (c == '-' && peek(1) == '>')
    return take(Token::Symbol, 2);
  if (!isOneOf(c, "()[]{},:.=+-"))
    fail(position, "unexpected character " + quote(source.substr(position, 1)));
  if (isOneOf(c, "([{"))
    ++openBrackets;
  else if (isOneOf(c, ")]}") && openBrackets > 0)
    --openBrackets;
  return take(Token::Symbol, 1);
}

std::string unescape(std::string_view literal) {
  constexpr std::string_view letters = "abfnrtv", controls = "\a\b\f\n\r\t\v";
  auto isOctal = [](char c) { return c >= '0' && c <= '7'; };
  std::string_view text = literal.substr(1, literal.size() - 2);
  std::string result;
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\\') {
      result += text[i];
      continue;
    }
    if (!isOctal(text[++i])) {
      size_t letter = letters.find(text[i]);
      result += letter == std::string_view::npos ? text[i] : controls[letter];
      continue;
    }
    int code = text[i] - '0';
    for (int digits = 1; digits < 3 && i + 1 < text.size() && isOctal(text[i + 1]); ++digits)
      code = code * 8 + (text[++i] - '0');
    result += static_cast<char>(code);
  }
  return result;
}

int64_t lineNumberAt(std::string_view source, size_t offset) {
  return 1 + std::ranges::count(source.substr(0, offset), '\n');
}

std::string_view lineAt(std::string_view source, size_t offset) {
  // If there is no earlier break, npos + 1 is the start.
  std::string_view line = source.substr(source.substr(0, offset).rfind('\n') + 1);
  line = line.substr(0, line.find('\n'));
  return line.substr(std::min(line.find_first_not_of(" \t"), line.size()));
}

} // namespace tcc::torchscript
