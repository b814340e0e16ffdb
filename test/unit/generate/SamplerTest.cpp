#include "runtime/generate/Sampler.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>
#include <gmock/gmock.h>
#include <set>

namespace tcc {
namespace {

using testing::ElementsAre;

std::set<int64_t> drawn(const Sampling &sampling, const std::vector<float> &scores) {
  Sampler sampler(sampling);
  std::set<int64_t> tokens;
  for (int i = 0; i < 2000; ++i)
    tokens.insert(sampler.choose(scores));
  return tokens;
}

const std::vector<float> shares = {std::log(0.1F), std::log(0.4F), -INFINITY, std::log(0.2F),
                                   std::log(0.3F)};

TEST(Sampler, TakesTheFirstOfTheLikeliest) {
  EXPECT_THAT(drawn({}, {-INFINITY, 2, 1, 2}), ElementsAre(1));
}

TEST(Sampler, KeepsWhatTheLimitsAllow) {
  EXPECT_THAT(drawn({1}, shares), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(drawn({1, 3}, shares), ElementsAre(1, 3, 4));
  EXPECT_THAT(drawn({1, 0, 0.69}, shares), ElementsAre(1, 4));
  EXPECT_THAT(drawn({1, 0, 0.71}, shares), ElementsAre(1, 3, 4));
  EXPECT_THAT(drawn({1, 2, 0.55}, shares), ElementsAre(1));
  EXPECT_THAT(drawn({1, 0, 1e-300}, shares), ElementsAre(1));
  EXPECT_THAT(drawn({1e-300}, shares), ElementsAre(1));
}

TEST(Sampler, NeverDrawsOutsideTheTopK) {
  std::mt19937 random(1);
  std::normal_distribution<float> normal(0, 3);
  for (uint64_t seed = 0; seed < 200; ++seed) {
    std::vector<float> scores(1 + random() % 300);
    std::ranges::generate(scores, [&] { return normal(random); });
    int64_t most = 1 + static_cast<int64_t>(random() % 10);
    float chosen = scores[Sampler({5, most, 0.9, seed}).choose(scores)];
    EXPECT_LT(std::ranges::count_if(scores, [&](float x) { return x > chosen; }), most);
  }
}

TEST(Sampler, RefusesScoresThatChooseNothing) {
  for (const std::vector<float> &scores : {std::vector{1.F, NAN, 2.F}, {-INFINITY}, {0, INFINITY}})
    EXPECT_THROW(Sampler().choose(scores), Error);
}

} // namespace
} // namespace tcc
