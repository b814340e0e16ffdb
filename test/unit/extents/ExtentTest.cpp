#include "extents/Conditions.h"
#include "extents/Text.h"

#include <gmock/gmock.h>
#include <random>

namespace tcc {
namespace {

Extent height() { return Extent(Symbol{"H", 0, 224, 4096}); }

TEST(Extent, HasOneFormulaForAMapAfterManyLayers) {
  Extent size = height();
  for (int layer = 0; layer < 5; ++layer)
    size = floorDiv(size - 1, 2) + 1;
  EXPECT_EQ(size, ceilDiv(height(), 32));
  EXPECT_EQ(formatExtent(size), "(H + 31) // 32");
}

TEST(Extent, DividesPolynomials) {
  Extent h = height(), w(Symbol{"W"});
  EXPECT_EQ(exactDiv((h + 1) * (w - 2) * 6, (w - 2) * 3), h * 2 + 2);
  EXPECT_EQ(exactDiv(h * w + 1, w), std::nullopt);
}

TEST(Extent, SeesThroughMinima) {
  Extent start = Extent(Symbol{"i"}) * 4;
  EXPECT_TRUE(alwaysAtMost(start + smaller(4, height() - start), height()));
  EXPECT_TRUE(alwaysAtMost(floorDiv(height(), 2) * 2, height()));
  EXPECT_FALSE(alwaysAtMost(height(), floorDiv(height(), 2) * 2));
}

TEST(Extent, RefusesToBeANumber) { EXPECT_THROW(height().fixed(), OpenExtentError); }

TEST(Extent, KeepsWhatItCannotShowAsACondition) {
  std::vector<Condition> conditions;
  ConditionScope scope(conditions, "the layer");
  EXPECT_TRUE(assumeAtMost(0, height()));
  EXPECT_TRUE(assumeAtMost(7, height()));
  EXPECT_TRUE(assumeAtMost(3, height()));
  EXPECT_FALSE(assumeAtMost(300, height()));
  ASSERT_EQ(conditions.size(), 1);
  EXPECT_EQ(conditions[0].message, "the layer needs H >= 7");
}

/// A formula, and its value as plain arithmetic gives it.
struct Sample {
  Extent formula;
  int64_t value;
};

Sample draw(std::mt19937 &random, llvm::ArrayRef<Sample> symbols, int depth) {
  if (depth == 0) {
    int64_t number = static_cast<int64_t>(random() % 13) - 4;
    return random() % 2 ? symbols[random() % symbols.size()] : Sample{number, number};
  }
  Sample a = draw(random, symbols, depth - 1), b = draw(random, symbols, random() % depth);
  switch (random() % 6) {
  case 0:
    return {a.formula + b.formula, a.value + b.value};
  case 1:
    return {a.formula - b.formula, a.value - b.value};
  case 2:
    return {a.formula * b.formula, a.value * b.value};
  case 3:
    return {smaller(a.formula, b.formula), std::min(a.value, b.value)};
  case 4:
    return {larger(a.formula, b.formula), std::max(a.value, b.value)};
  default:
    return {floorDiv(a.formula, larger(b.formula, 1)),
            floorDivide(a.value, std::max<int64_t>(b.value, 1))};
  }
}

TEST(Extent, AgreesWithArithmeticOnRandomFormulas) {
  std::mt19937 random(1);
  for (int round = 0; round < 5000; ++round) {
    std::array symbols{Sample{Extent(Symbol{"a", 0, 5, 20}), int64_t(random() % 21)},
                       Sample{Extent(Symbol{"b", 2, 3, 9}), int64_t(2 + random() % 8)}};
    auto [formula, value] = draw(random, symbols, 4);
    SCOPED_TRACE(formatExtent(formula));
    ASSERT_EQ(formula.substitute([&](const Symbol &x) { return symbols[x.name == "b"].value; }),
              value);
    ASSERT_EQ(formula.substitute([](const Symbol &x) { return x.typical; }), formula.typical());
    ASSERT_LE(formula.least(), value);
    ASSERT_GE(formula.most(), value);
    ASSERT_EQ(parseExtent(formatExtent(formula, /*ranges=*/true)), formula);
  }
}

TEST(Extent, KeepsTheSignOfABoundAtTheEndOfTheIntegers) {
  Extent a(Symbol{"a"}), b(Symbol{"b"}), parts(Symbol{"parts", 16, 16, 32});
  EXPECT_EQ((16 * floorDiv(a * b, parts) + 16).most(), INT64_MAX);
}

} // namespace
} // namespace tcc
