#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

/// The Python that PyTorch prints when it saves a module. It is far smaller than what users write:
/// operators, comprehensions, `break` and early returns have all become calls and plain blocks.
namespace tcc::torchscript {

/// Types, such as `Optional[List[int]]`, are expressions too.
struct Expression {
  enum Kind : uint8_t {
    None,
    Bool,
    Int,
    Float,
    Complex,
    String,
    /// `text`, with all the dots that directly follow a name: "x", "self.conv", "ops.prim.dtype".
    Name,
    /// operands[0].text
    Attribute,
    /// operands[0][operands[1], ...]
    Subscript,
    /// operands[0][operands[1]:operands[2]]
    Slice,
    /// operands[0](operands[1], ...)
    Call,
    /// The argument text=operands[0].
    Keyword,
    Tuple,
    List,
    /// Keys and values in turn.
    Dict,
  };

  Kind kind = None;
  std::string text;
  int64_t integer = 0;
  double real = 0;
  std::vector<Expression> operands;
  /// Where it starts in its file.
  size_t offset = 0;

  bool isName(std::string_view name) const { return kind == Name && text == name; }
};

struct Parameter {
  std::string name;
  /// None if it is left out.
  Expression type;
  std::optional<Expression> defaultValue;
};

struct Statement;
using Block = std::vector<Statement>;

struct Statement {
  enum Kind : uint8_t {
    /// value
    Evaluate,
    /// target = value
    Assign,
    /// target : value
    Declare,
    /// if value: body else: orElse
    If,
    /// for target in range(value): body
    For,
    /// while value: body
    While,
    /// with value as target: body
    With,
    /// return value
    Return,
    /// def target(parameters): body
    Function,
    /// class target(value): body
    Class,
  };

  Kind kind = Evaluate;
  Expression target;
  Expression value;
  Block body;
  Block orElse;
  std::vector<Parameter> parameters;
  size_t offset = 0;
};

} // namespace tcc::torchscript
