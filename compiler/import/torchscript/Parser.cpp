#include "compiler/import/torchscript/Parser.h"

#include "compiler/import/torchscript/Lexer.h"
#include "compiler/import/torchscript/Limits.h"
#include "runtime/support/Text.h"

#include <charconv>

namespace tcc::torchscript {
namespace {

template <typename Number>
bool parseNumber(std::string_view text, Number &number) {
  auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size();
}

Expression wrap(Expression::Kind kind, Expression first) {
  Expression outer{.kind = kind, .offset = first.offset};
  outer.operands.push_back(std::move(first));
  return outer;
}

class Parser {
public:
  Parser(std::string_view source, int64_t &tokens) : lexer(source), tokens(tokens) { advance(); }

  Block parseStatementsUntil(Token::Kind end) {
    Block block;
    while (token.kind != end) {
      if (accept("pass"))
        endLine();
      else if (accept("import")) // Until PyTorch 1.4. The names in use say where they are from.
        skipLine();
      else
        block.push_back(parseStatement());
    }
    return block;
  }

private:
  Token advance() {
    if (++tokens > limits::tokens)
      lexer.fail(token.offset,
                 "the code is longer than the limit of " + countedNoun(limits::tokens, "token"));
    Token previous = token;
    token = lexer.next();
    return previous;
  }

  bool at(std::string_view text) const { return token.text == text; }

  bool accept(std::string_view text) {
    if (!at(text))
      return false;
    advance();
    return true;
  }

  [[noreturn]] void failExpected(const std::string &wanted) const {
    std::string found = token.kind == Token::Indent    ? "an indented line"
                        : token.kind == Token::Newline ? "the end of the line"
                        : token.text.empty()           ? "the end of the block"
                                                       : quote(token.text);
    lexer.fail(token.offset, "expected " + wanted + " but found " + found);
  }

  void expect(std::string_view text) {
    if (!accept(text))
      failExpected(quote(text));
  }

  Token expect(Token::Kind kind, const char *wanted) {
    if (token.kind != kind)
      failExpected(wanted);
    return advance();
  }

  void endLine() {
    if (token.kind != Token::End)
      expect(Token::Newline, "the end of the line");
  }

  void skipLine() {
    while (token.kind != Token::Newline && token.kind != Token::End)
      advance();
    endLine();
  }

  void descend() {
    if (++nesting > limits::nesting)
      lexer.fail(token.offset, "the code nests deeper than the limit of " +
                                   countedNoun(limits::nesting, "level"));
  }

  /// Calls `parseItem` for each item up to `close`. A comma may follow the last.
  template <typename ParseItem>
  void parseItems(std::string_view close, const ParseItem &parseItem) {
    while (!at(close)) {
      parseItem();
      if (!accept(","))
        break;
    }
    expect(close);
  }

  Block parseBody() {
    descend();
    expect(":");
    endLine();
    expect(Token::Indent, "an indented block");
    Block block = parseStatementsUntil(Token::Dedent);
    advance();
    --nesting;
    return block;
  }

  Statement parseStatement() {
    Statement statement{.offset = token.offset};
    if (!parseHeading(statement)) {
      parseSimpleStatement(statement);
      endLine();
      return statement;
    }
    statement.body = parseBody();
    if (statement.kind == Statement::If && accept("else"))
      statement.orElse = parseBody();
    return statement;
  }

  /// The part of a compound statement before its colon, if this is one.
  bool parseHeading(Statement &statement) {
    if (at("if") || at("while")) {
      statement.kind = advance().text == "if" ? Statement::If : Statement::While;
      statement.value = parseExpression();
    } else if (accept("for")) {
      statement.kind = Statement::For;
      statement.target = parseName();
      for (const char *word : {"in", "range", "("})
        expect(word);
      statement.value = parseExpression();
      expect(")");
    } else if (accept("with")) {
      statement.kind = Statement::With;
      statement.value = parseExpression();
      if (accept("as"))
        statement.target = parseName();
    } else if (accept("class")) {
      statement.kind = Statement::Class;
      statement.target = parseName();
      if (at("("))
        statement.value = parseExpression();
    } else if (accept("def")) {
      statement.kind = Statement::Function;
      statement.target = parseName();
      expect("(");
      parseItems(")", [&] { statement.parameters.push_back(parseParameter()); });
      if (accept("->"))
        parseExpression();
    } else {
      return false;
    }
    return true;
  }

  Parameter parseParameter() {
    Parameter parameter{parseName().text};
    if (accept(":"))
      parameter.type = parseExpression();
    if (accept("="))
      parameter.defaultValue = parseExpression();
    return parameter;
  }

  void parseSimpleStatement(Statement &statement) {
    if (accept("return")) {
      statement.kind = Statement::Return;
      if (token.kind != Token::Newline)
        statement.value = parseExpressions();
      return;
    }
    Expression first = parseExpressions();
    if (!at(":") && !at("=")) {
      statement.value = std::move(first);
      return;
    }
    statement.target = std::move(first);
    if (accept(":")) {
      statement.kind = Statement::Declare;
      statement.value = parseExpression();
    }
    if (accept("=")) {
      statement.kind = Statement::Assign;
      statement.value = parseExpressions();
    }
  }

  /// One expression, or a tuple if there is a comma.
  Expression parseExpressions() {
    Expression first = parseExpression();
    if (!at(","))
      return first;
    Expression tuple = wrap(Expression::Tuple, std::move(first));
    while (accept(",") && !at(")") && !at("=") && token.kind != Token::Newline)
      tuple.operands.push_back(parseExpression());
    return tuple;
  }

  Expression parseExpression() {
    int64_t outerNesting = nesting;
    descend();
    Expression expression = parseAtom();
    for (; at(".") || at("(") || at("["); descend()) {
      if (accept("."))
        expression = parseAttribute(std::move(expression));
      else if (accept("("))
        expression = parseCall(std::move(expression));
      else
        expression = parseSubscript(std::move(expression));
    }
    nesting = outerNesting;
    return expression;
  }

  Expression parseAttribute(Expression object) {
    std::string name = parseName().text;
    if (object.kind == Expression::Name) {
      object.text += "." + name;
      return object;
    }
    Expression attribute = wrap(Expression::Attribute, std::move(object));
    attribute.text = std::move(name);
    return attribute;
  }

  Expression parseCall(Expression callee) {
    Expression call = wrap(Expression::Call, std::move(callee));
    parseItems(")", [&] {
      Expression argument = parseExpression();
      if (argument.kind == Expression::Name && accept("=")) {
        argument.kind = Expression::Keyword;
        argument.operands.push_back(parseExpression());
      }
      call.operands.push_back(std::move(argument));
    });
    return call;
  }

  Expression parseSubscript(Expression container) {
    expect("[");
    Expression subscript = wrap(Expression::Subscript, std::move(container));
    subscript.operands.push_back(parseExpression());
    if (accept(":")) {
      subscript.kind = Expression::Slice;
      subscript.operands.push_back(parseExpression());
    }
    while (accept(","))
      subscript.operands.push_back(parseExpression());
    expect("]");
    return subscript;
  }

  Expression parseName() {
    Token name = expect(Token::Name, "a name");
    return {.kind = Expression::Name, .text = std::string(name.text), .offset = name.offset};
  }

  Expression parseAtom() {
    if (atNumber() || at("-"))
      return parseNumbers();
    Expression atom{.offset = token.offset};
    if (accept("None"))
      return atom;
    if (at("True") || at("False")) {
      atom.kind = Expression::Bool;
      atom.integer = advance().text == "True";
    } else if (token.kind == Token::Name) {
      return parseName();
    } else if (token.kind == Token::String) {
      atom.kind = Expression::String;
      atom.text = unescape(advance().text);
    } else if (accept("(")) {
      atom.kind = Expression::Tuple;
      if (!at(")"))
        atom = parseExpressions();
      expect(")");
    } else if (accept("[")) {
      atom.kind = Expression::List;
      parseItems("]", [&] { atom.operands.push_back(parseExpression()); });
    } else if (accept("{")) {
      atom.kind = Expression::Dict;
      parseItems("}", [&] {
        atom.operands.push_back(parseExpression());
        expect(":");
        atom.operands.push_back(parseExpression());
      });
    } else {
      failExpected("an expression");
    }
    return atom;
  }

  bool atNumber() const {
    return token.kind == Token::Number || at("inf") || at("nan") || at("infj") || at("nanj");
  }

  /// A number, or the two parts of a complex one.
  Expression parseNumbers() {
    Expression number = parseSignedNumber();
    if (accept("+") || at("-")) {
      if (parseSignedNumber().kind != Expression::Complex)
        lexer.fail(number.offset, "saved TorchScript has no arithmetic operators");
      number.kind = Expression::Complex;
    }
    return number;
  }

  Expression parseSignedNumber() {
    Expression number{.offset = token.offset};
    std::string text = accept("-") ? "-" : "";
    if (!atNumber())
      failExpected("a number");
    text += advance().text;
    if (text.ends_with('j'))
      number.kind = Expression::Complex;
    else if (parseNumber(text, number.integer))
      number.kind = Expression::Int;
    else if (text.find_first_of(".eEn") != std::string::npos && parseNumber(text, number.real))
      number.kind = Expression::Float;
    else
      lexer.fail(number.offset, quote(text) + " is not a number of 64 bits");
    return number;
  }

  Lexer lexer;
  Token token;
  int64_t &tokens;
  int64_t nesting = 0;
};

} // namespace

Block parse(std::string_view source, int64_t &tokens) {
  return Parser(source, tokens).parseStatementsUntil(Token::End);
}

} // namespace tcc::torchscript
