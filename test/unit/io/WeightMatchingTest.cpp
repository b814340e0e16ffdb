#include "runtime/io/WeightMatching.h"
#include "test/unit/Expect.h"

using namespace tcc;
using testing::ElementsAre;
using testing::HasSubstr;

namespace {

using Weights = std::vector<WantedWeight>;

const Weights model = {{"conv.weight", {4, 3}}, {"conv.bias", {4}}, {"fc.weight", {2, 4}}};

Weights under(const std::string &prefix, Weights weights) {
  for (WantedWeight &weight : weights)
    weight.name.insert(0, prefix);
  return weights;
}

Weights operator+(Weights first, const Weights &second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

WeightMatch match(const Weights &saved, const Weights &wanted, const std::string &key = "",
                  bool partial = false) {
  TensorFile file("saved.pt", FileFormat::TorchZip);
  for (const WantedWeight &weight : saved)
    file.add(TensorEntry::of(weight.name, Tensor::zeros(DType::F32, weight.shape)));
  return matchWeights(file, key, wanted, partial);
}

std::vector<std::string> namesOf(const WeightMatch &result) {
  std::vector<std::string> names;
  for (const std::optional<TensorEntry> &entry : result.entries)
    names.push_back(entry ? entry->name : "-");
  return names;
}

TEST(WeightMatching, SeesThroughPrefixesOnEitherSide) {
  for (const std::string saved : {"", "module.", "_orig_mod.module.", "state_dict.model."})
    for (const std::string own : {"", "module.", "net."}) {
      const WeightMatch result = match(under(saved, model), under(own, model));
      EXPECT_THAT(namesOf(result),
                  ElementsAre(saved + "conv.weight", saved + "conv.bias", saved + "fc.weight"));
      EXPECT_EQ(result.warning, "");
    }
}

TEST(WeightMatching, KeepsALayerThatIsReallyCalledModule) {
  const Weights both = {{"module.weight", {1}}, {"weight", {1}}};
  EXPECT_THAT(namesOf(match(both, both)), ElementsAre("module.weight", "weight"));
}

TEST(WeightMatching, SaysWhichPartOfATrainingCheckpointItTook) {
  const Weights saved = Weights{{"optimizer.state.0.step", {}}} + under("net.module.", model);
  EXPECT_EQ(match(saved, model).warning,
            "saved.pt: took the weights under 'net', and left out 1 other tensor");
}

TEST(WeightMatching, AsksForAKeyBetweenEqualCandidates) {
  const Weights saved = under("model.", model) + under("ema.module.", model);
  EXPECT_ERROR(match(saved, model), "each of 'ema', 'model'; choose one with --weights-key");
  EXPECT_EQ(namesOf(match(saved, model, "ema"))[0], "module.conv.weight");
  EXPECT_ERROR(match(saved, model, "best"), "there are tensors under 'model', 'ema'");
}

TEST(WeightMatching, ListsEveryMismatch) {
  const Weights saved = {{"conv.weight", {4, 3}}, {"fc.weight", {9, 4}}, {"a", {1}}, {"b", {}}};
  const std::string list =
      "\n1 tensor missing from the checkpoint:\n  conv.bias (4)"
      "\n2 tensors extra, which the model does not have:\n  a (1)\n  b (scalar)"
      "\n1 tensor of the wrong shape:\n  fc.weight is 9x4, but the model's is 2x4";
  EXPECT_ERROR(match(saved, model), list);
  const WeightMatch partial = match(saved, model, "", true);
  EXPECT_THAT(namesOf(partial), ElementsAre("conv.weight", "-", "-"));
  EXPECT_THAT(partial.warning, HasSubstr("loaded 1 of the model's 3 tensors" + list));
}

TEST(WeightMatching, RefusesAPartialLoadOfNothing) {
  EXPECT_ERROR(match({{"other", {1}}}, model, "", true), "none of its tensors fits");
}

TEST(WeightMatching, DoesNotTakeAnotherLayerForTheOnlyOne) {
  EXPECT_ERROR(match({{"head.weight", {2}}}, {{"fc.weight", {2}}}), "missing");
}

TEST(WeightMatching, LetsACheckpointLackCountersConstantsAndTiedTwins) {
  const Weights wanted = model + Weights{{"bn.num_batches_tracked", {}},
                                         {"mask", {3}, false},
                                         {"head.weight", {2, 4}, true, "fc.weight"}};
  EXPECT_THAT(namesOf(match(model, wanted)),
              ElementsAre("conv.weight", "conv.bias", "fc.weight", "-", "-", "fc.weight"));
}

} // namespace
