#include "extents/Text.h"

#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::StringRef;

namespace tcc {
namespace {

constexpr int deepest = 64;

bool isOneWord(Extent x) { return x.asSymbol() || (x.isFixed() && x.fixed() >= 0); }

std::string formatFactor(const Factor &x, bool ranges, bool standsAlone) {
  if (x.kind == Factor::Variable)
    return ranges
               ? llvm::formatv("{0}[{1}:{2}:{3}]", x.symbol.name, x.least, x.typical, x.most).str()
               : x.symbol.name;
  std::string lhs = formatExtent(x.lhs, ranges), rhs = formatExtent(x.rhs, ranges);
  if (x.kind != Factor::Quotient)
    return (x.kind == Factor::Minimum ? "min(" : "max(") + lhs + ", " + rhs + ")";
  std::string text = (isOneWord(x.lhs) ? lhs : "(" + lhs + ")") + " // " +
                     (isOneWord(x.rhs) ? rhs : "(" + rhs + ")");
  return standsAlone ? text : "(" + text + ")";
}

class Parser {
public:
  explicit Parser(StringRef text) : whole(text), rest(text) {}

  Extent parseAll() {
    Extent x = sum();
    require(rest.trim().empty());
    return x;
  }

private:
  void require(bool holds) const {
    if (!holds)
      throw Error(quote(whole.take_front(80)) + " is no formula of an extent");
  }

  bool take(StringRef token) { return (rest = rest.ltrim()).consume_front(token); }

  int64_t numberBefore(StringRef token) {
    int64_t value = 0;
    require(!rest.consumeInteger(10, value) && take(token));
    return value;
  }

  Extent sum() {
    require(++depth < deepest);
    Extent x = take("-") ? -product() : product();
    for (bool adds; (adds = take("+")) || take("-");)
      x += adds ? product() : -product();
    --depth;
    return x;
  }

  Extent product() {
    Extent x = primary();
    for (bool multiplies; (multiplies = take("*")) || take("//");)
      x = multiplies ? x * primary() : floorDiv(x, primary());
    return x;
  }

  Extent sumBefore(StringRef token) {
    Extent x = sum();
    require(take(token));
    return x;
  }

  Extent primary() {
    if (take("("))
      return sumBefore(")");
    if (bool isMinimum = take("min("); isMinimum || take("max(")) {
      Extent first = sumBefore(",");
      return (isMinimum ? smaller : larger)(first, sumBefore(")"));
    }
    StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
    require(!name.empty());
    if (llvm::isDigit(name.front()))
      return numberBefore("");
    require(take(name) && take("["));
    Symbol symbol{name.str(), numberBefore(":"), numberBefore(":"), numberBefore("]")};
    require(symbol.least >= 0 && symbol.least <= symbol.typical && symbol.typical <= symbol.most &&
            symbol.most <= maxElements);
    return Extent(symbol);
  }

  StringRef whole, rest;
  int depth = 0;
};

} // namespace

std::string formatExtent(Extent x, bool ranges) {
  std::string text;
  auto addSign = [&](int64_t number) {
    text += number < 0 ? (text.empty() ? "-" : " - ") : (text.empty() ? "" : " + ");
    return std::to_string(number < 0 ? 0 - static_cast<uint64_t>(number) : number);
  };
  for (const Term &term : x.terms()) {
    llvm::SmallVector<std::string> parts;
    if (std::string magnitude = addSign(term.coefficient); magnitude != "1")
      parts.push_back(magnitude);
    for (const Factor *factor : term.factors)
      parts.push_back(
          formatFactor(*factor, ranges, term.coefficient == 1 && term.factors.size() == 1));
    text += llvm::join(parts, " * ");
  }
  if (x.constant() != 0 || text.empty()) {
    std::string magnitude = addSign(x.constant());
    text += magnitude;
  }
  return text;
}

Extent parseExtent(StringRef text) { return Parser(text).parseAll(); }

} // namespace tcc
