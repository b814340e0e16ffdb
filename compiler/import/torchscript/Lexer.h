#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tcc::torchscript {

struct Token {
  enum Kind : uint8_t { Name, Number, String, Symbol, Newline, Indent, Dedent, End };

  Kind kind = End;
  /// As written; a string keeps its quotes and escapes.
  std::string_view text;
  size_t offset = 0;
};

/// Splits Python source into tokens, with indentation made explicit. Throws `Error`.
class Lexer {
public:
  explicit Lexer(std::string_view source) : source(source) {}

  Token next();

  /// Throws an error about the line that holds `offset`.
  [[noreturn]] void fail(size_t offset, const std::string &cause) const;

private:
  char peek(size_t ahead = 0) const;
  void skipBlanks();
  /// Moves to the first token of the next line that has one, and notes the change of indentation.
  void startLine();
  Token take(Token::Kind kind, size_t length);
  size_t nameLength() const;
  size_t numberLength() const;
  size_t stringLength() const;

  std::string_view source;
  size_t position = 0;
  bool atLineStart = true;
  int64_t openBrackets = 0;
  std::vector<size_t> indents{0};
  /// Indent tokens still to give, or Dedent tokens if negative.
  int64_t pendingIndents = 0;
};

/// The value of a string token.
std::string unescape(std::string_view literal);

/// The number, from one, of the line that holds `offset`.
int64_t lineNumberAt(std::string_view source, size_t offset);
/// That line, without its indentation.
std::string_view lineAt(std::string_view source, size_t offset);

} // namespace tcc::torchscript
