#include "compiler/import/pt2/Formulas.h"

#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

using llvm::StringRef;

namespace tcc::pt2 {
namespace {

constexpr int deepest = 100;
constexpr int64_t highestPower = 8;

/// A number, which may stand for a truth value.
struct Operand {
  Operand(Ratio number) : number(number) {}
  Operand(Extent number) : number(number) {}
  Operand(Claim claim) : number(claim.asNumber()), claim(claim) {}
  Claim truth() const { return claim ? *claim : !number.equals({}); }

  Ratio number;
  std::optional<Claim> claim;
};

bool isInName(char c) { return llvm::isAlnum(c) || c == '_' || c == '.'; }

class Parser {
public:
  Parser(StringRef text, NameReader read) : whole(text), rest(text), read(read) {}

  Operand parseAll() {
    Operand x = expression();
    require(rest.trim().empty());
    return x;
  }

  void require(bool holds) const {
    if (!holds)
      throw Error("tcc cannot follow the formula " + quote(whole.take_front(200)));
  }

private:
  bool take(StringRef token) { return (rest = rest.ltrim()).consume_front(token); }
  bool takeWord(StringRef word) { return rest.ltrim().take_while(isInName) == word && take(word); }

  Operand expression() {
    llvm::SaveAndRestore deeper(depth, depth + 1);
    require(depth < deepest);
    Operand x = disjunction();
    if (!takeWord("if"))
      return x;
    Extent condition = disjunction().truth().asNumber();
    require(takeWord("else"));
    return choose(condition, x.number, expression().number);
  }

  Operand disjunction() {
    Operand x = conjunction();
    while (takeWord("or") || take("|"))
      x = x.truth() || conjunction().truth();
    return x;
  }

  Operand conjunction() {
    Operand x = negation();
    while (takeWord("and") || take("&"))
      x = x.truth() && negation().truth();
    return x;
  }

  Operand negation() {
    int negations = 0;
    while (takeWord("not"))
      ++negations;
    Operand x = comparison();
    return negations % 2 ? !x.truth() : x;
  }

  /// Python chains them, as in 2 <= n <= 512.
  Operand comparison() {
    Operand left = sum();
    std::optional<Claim> all;
    while (true) {
      const auto *relation = llvm::find_if(relations, [&](StringRef token) { return take(token); });
      if (relation == relations.end())
        return all ? *all : left;
      Ratio a = left.number, b = (left = sum()).number;
      std::array claims = {a.equals(b), !a.equals(b), a.atMost(b),
                           b.atMost(a), !b.atMost(a), !a.atMost(b)};
      Claim claim = claims[relation - relations.begin()];
      all = all ? *all && claim : claim;
    }
  }

  Operand sum() {
    Operand x = product();
    for (bool adds; (adds = take("+")) || take("-");)
      x = adds ? x.number + product().number : x.number - product().number;
    return x;
  }

  Ratio quotient(const Ratio &a, const Ratio &b) const {
    // PyTorch divides only by what it knows to be positive.
    std::optional<Ratio> result =
        divide(a, b.numerator.typical() > 0 ? Ratio(larger(b.numerator, 0), b.denominator) : b);
    require(result.has_value());
    return *result;
  }

  Ratio modulo(const Ratio &a, const Ratio &b) const { return a - b * quotient(a, b).floor(); }

  Operand product() {
    for (Operand x = factor();;) {
      if (take("//"))
        x = quotient(x.number, factor().number).floor();
      else if (take("/"))
        x = quotient(x.number, factor().number);
      else if (take("%"))
        x = modulo(x.number, factor().number);
      else if (take("*"))
        x = x.number * factor().number;
      else
        return x;
    }
  }

  Ratio power(const Ratio &base, const Ratio &exponent) const {
    require(exponent.isWhole() && exponent.numerator.isFixed() && exponent.numerator.fixed() >= 0 &&
            exponent.numerator.fixed() <= highestPower);
    Ratio result(1);
    for (int64_t i = 0; i < exponent.numerator.fixed(); ++i)
      result = result * base;
    return result;
  }

  Operand factor() {
    bool isNegative = take("-");
    Operand x = primary();
    if (take("**"))
      x = power(x.number, primary().number);
    return isNegative ? Ratio() - x.number : x;
  }

  Operand primary() {
    if (take("(")) {
      Operand x = expression();
      require(take(")"));
      return x;
    }
    if (rest.starts_with("L[")) {
      size_t end = rest.find(']', rest.find("()["));
      require(end != StringRef::npos);
      return read(std::exchange(rest, rest.substr(end + 1)).take_front(end + 1));
    }
    StringRef word = rest.take_while(isInName);
    require(!word.empty() && take(word));
    if (llvm::isDigit(word.front()))
      return number(word);
    if (word == "True" || word == "False")
      return Claim{word == "True" ? 0 : -1};
    if (!take("("))
      return read(word);
    if (word != "Symbol")
      return call(word.substr(word.rfind('.') + 1));
    StringRef name = rest.drop_front().take_while(isInName);
    rest = rest.split(')').second;
    return read(name);
  }

  Ratio number(StringRef text) const {
    if (int64_t integer; !text.getAsInteger(10, integer))
      return Extent(integer);
    double real = 0;
    bool isRounded = false;
    std::optional<Ratio> ratio =
        text.getAsDouble(real) ? std::nullopt : Ratio::near(real, isRounded);
    require(ratio.has_value());
    return *ratio;
  }

  Ratio call(StringRef function) {
    Ratio x = expression().number;
    while (take(","))
      x = combine(function, x, expression().number);
    require(take(")"));
    if (function == "floor" || function == "ceil")
      return function == "floor" ? x.floor() : x.ceil();
    if (llvm::is_contained({"trunc", "int", "sym_int"}, function))
      return x.truncate();
    if (function == "abs")
      return larger(x, Ratio() - x);
    require(llvm::is_contained({"Integer", "float", "sym_float", "Add", "Mul", "FloorDiv", "Mod",
                                "PythonMod", "Max", "max", "sym_max", "Min", "min", "sym_min"},
                               function));
    return x;
  }

  Ratio combine(StringRef function, const Ratio &a, const Ratio &b) const {
    if (function == "Add" || function == "Mul")
      return function == "Add" ? a + b : a * b;
    if (function == "FloorDiv")
      return quotient(a, b).floor();
    if (function.ends_with("Mod"))
      return modulo(a, b);
    require(function.ends_with_insensitive("max") || function.ends_with_insensitive("min"));
    return function.ends_with("ax") ? larger(a, b) : smaller(a, b);
  }

  static constexpr std::array<StringRef, 6> relations = {"==", "!=", "<=", ">=", "<", ">"};
  StringRef whole, rest;
  NameReader read;
  int depth = 0;
};

} // namespace

Extent parseFormula(StringRef text, NameReader read) {
  Parser parser(text, read);
  Ratio value = parser.parseAll().number;
  parser.require(value.isWhole());
  return value.numerator;
}

Claim parseGuard(StringRef text, NameReader read) { return Parser(text, read).parseAll().truth(); }

} // namespace tcc::pt2
