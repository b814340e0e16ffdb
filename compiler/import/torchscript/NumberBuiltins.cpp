#include "compiler/import/torchscript/Builtins.h"

#include "runtime/support/Text.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace tcc::torchscript {
namespace {

using Call = const BuiltinCall &;

/// TorchScript's ints have 64 bits and wrap, which signed arithmetic in C++ may not.
uint64_t bits(Value value) { return value.asInt(); }
Value wrapped(uint64_t value) { return static_cast<int64_t>(value); }

bool anyFloat(Call c) { return c[0].isFloat() || c[1].isFloat(); }

int64_t toInt(double value) {
  if (!(std::abs(value) < 0x1p63))
    throw Error("cannot convert " + formatNumber(value) + " to an int");
  return static_cast<int64_t>(value);
}

int64_t truncatedQuotient(int64_t a, int64_t b) {
  if (b == 0)
    throw Error("the model divides an int by zero");
  return b == -1 ? static_cast<int64_t>(-static_cast<uint64_t>(a)) : a / b;
}

Value floorQuotient(Call c) {
  if (anyFloat(c))
    return std::floor(c[0].asFloat() / c[1].asFloat());
  int64_t a = c[0].asInt(), b = c[1].asInt(), quotient = truncatedQuotient(a, b);
  return quotient - (b != -1 && a % b != 0 && (a < 0) != (b < 0));
}

Value floorRemainder(Call c) {
  if (!anyFloat(c))
    return wrapped(bits(c[0]) - bits(floorQuotient(c)) * bits(c[1]));
  double b = c[1].asFloat();
  return std::fmod(b + std::fmod(c[0].asFloat(), b), b);
}

Value rangeLength(Call c) {
  int64_t start = c[0].asInt(), stop = c[1].asInt(), step = c[2].asInt();
  if (step == 0)
    throw Error("a range's step must not be zero");
  if (step > 0 ? start >= stop : start <= stop)
    return 0;
  return wrapped(step > 0 ? (bits(stop) - bits(start) - 1) / bits(step) + 1
                          : (bits(start) - bits(stop) - 1) / -bits(step) + 1);
}

/// Of an int and a float, TorchScript gives a float whichever is picked.
Value pick(Call c, bool second) {
  Value picked = c[second];
  return anyFloat(c) ? Value(picked.asFloat()) : picked;
}

void addArithmetic(Builtins &builtins) {
  auto add = [&](const char *name, Builtins::Handler handler) {
    builtins.add(Builtins::Number, name, std::move(handler));
  };
  auto ring = [&](const char *name, auto op) {
    add(name, [=](Call c) {
      return anyFloat(c) ? Value(op(c[0].asFloat(), c[1].asFloat()))
                         : wrapped(op(bits(c[0]), bits(c[1])));
    });
  };
  ring("add", std::plus());
  ring("sub", std::minus());
  add("mul", [](Call c) {
    if (!c[1].isSequence())
      return anyFloat(c) ? Value(c[0].asFloat() * c[1].asFloat())
                         : wrapped(bits(c[0]) * bits(c[1]));
    Value swapped[] = {c[1], c[0]};
    return (*Builtins::get().find("mul", c[1]))({c.heap, swapped});
  });
  add("div", [](Call c) { return c[0].asFloat() / c[1].asFloat(); });
  add("floordiv", floorQuotient);
  add("remainder", floorRemainder);
  add("divmod", [](Call c) { return c.heap.tuple({floorQuotient(c), floorRemainder(c)}); });
  add("__round_to_zero_floordiv",
      [](Call c) { return truncatedQuotient(c[0].asInt(), c[1].asInt()); });
  add("neg", [](Call c) { return c[0].isFloat() ? Value(-c[0].asFloat()) : wrapped(-bits(c[0])); });
  auto magnitude = [](Value a) { return a.asInt() < 0 ? -bits(a) : bits(a); };
  add("abs", [=](Call c) {
    return c[0].isFloat() ? Value(std::abs(c[0].asFloat())) : wrapped(magnitude(c[0]));
  });
  add("gcd", [=](Call c) { return wrapped(std::gcd(magnitude(c[0]), magnitude(c[1]))); });
  add("min", [](Call c) { return pick(c, !isLess(c.heap, c[0], c[1])); });
  add("max", [](Call c) { return pick(c, !isLess(c.heap, c[1], c[0])); });
  add("__range_length", rangeLength);
  add("__derive_index", [](Call c) { return wrapped(bits(c[1]) + bits(c[0]) * bits(c[2])); });

  auto bitwise = [&](const char *name, auto op) {
    add(name, [=](Call c) {
      uint64_t result = op(bits(c[0]), bits(c[1]));
      return c[0].isBool() ? Value(result != 0) : wrapped(result);
    });
  };
  bitwise("__and__", std::bit_and());
  bitwise("__or__", std::bit_or());
  bitwise("__xor__", std::bit_xor());
  add("__not__", [](Call c) { return !c[0].asBool(); });
  add("__lshift__", [](Call c) { return wrapped(bits(c[0]) << bits(c[1]) % 64); });
  add("__rshift__", [](Call c) { return c[0].asInt() >> bits(c[1]) % 64; });

  add("int", [](Call c) { return c[0].isFloat() ? toInt(c[0].asFloat()) : c[0].asInt(); });
  add("float", [](Call c) { return c[0].asFloat(); });
  add("bool", [](Call c) { return c[0].asFloat() != 0; });
  add("floor", [](Call c) { return c[0].isFloat() ? toInt(std::floor(c[0].asFloat())) : c[0]; });
  add("ceil", [](Call c) { return c[0].isFloat() ? toInt(std::ceil(c[0].asFloat())) : c[0]; });
}

void addMath(Builtins &builtins) {
  using Unary = double (*)(double);
  const std::pair<const char *, Unary> unary[] = {
      {"sqrt", std::sqrt},
      {"exp", std::exp},
      {"expm1", std::expm1},
      {"log1p", std::log1p},
      {"log10", std::log10},
      {"sin", std::sin},
      {"cos", std::cos},
      {"tan", std::tan},
      {"asin", std::asin},
      {"acos", std::acos},
      {"atan", std::atan},
      {"sinh", std::sinh},
      {"cosh", std::cosh},
      {"tanh", std::tanh},
      {"asinh", std::asinh},
      {"acosh", std::acosh},
      {"atanh", std::atanh},
      {"erf", std::erf},
      {"erfc", std::erfc},
      {"gamma", std::tgamma},
      {"lgamma", std::lgamma},
      {"round", std::nearbyint},
      {"fabs", std::fabs},
      {"degrees", [](double x) { return x * (180 / std::numbers::pi); }},
      {"radians", [](double x) { return x * (std::numbers::pi / 180); }}};
  for (const auto &entry : unary)
    builtins.add(Builtins::Number, entry.first,
                 [function = entry.second](Call c) { return function(c[0].asFloat()); });

  using Binary = double (*)(double, double);
  const std::pair<const char *, Binary> binary[] = {
      {"pow", std::pow}, {"fmod", std::fmod}, {"atan2", std::atan2}, {"copysign", std::copysign}};
  for (const auto &entry : binary)
    builtins.add(Builtins::Number, entry.first, [function = entry.second](Call c) {
      return function(c[0].asFloat(), c[1].asFloat());
    });

  builtins.add(Builtins::Number, "log", [](Call c) {
    double natural = std::log(c[0].asFloat());
    return c.arguments.size() > 1 ? natural / std::log(c[1].asFloat()) : natural;
  });
  builtins.add(Builtins::Number, "isnan", [](Call c) { return std::isnan(c[0].asFloat()); });
  builtins.add(Builtins::Number, "isinf", [](Call c) { return std::isinf(c[0].asFloat()); });
  builtins.add(Builtins::Number, "isfinite", [](Call c) { return std::isfinite(c[0].asFloat()); });
}

} // namespace

void addNumberBuiltins(Builtins &builtins) {
  addArithmetic(builtins);
  addMath(builtins);
}

} // namespace tcc::torchscript
