#include "tools/tcc/CommandWording.h"

#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

std::string ruleBrokenBy(const BadLabel &label) {
  const std::string range = std::to_string(label.first) + " to " + std::to_string(label.last);
  switch (label.problem) {
  case BadLabel::Problem::NotFinite:
    return "must be a finite number";
  case BadLabel::Problem::NotWhole:
    return "a class's number is whole";
  case BadLabel::Problem::NoSuchClass:
    return "the model's classes run from " + range +
           (label.suggestsOneBased ? "; if yours start at 1, add --one-based" : "");
  case BadLabel::Problem::NoProbability:
    break;
  }
  return "this loss takes labels from " + range;
}

class CommandWording : public Wording {
public:
  std::string option(std::string_view name) const override {
    std::string flag = "--" + std::string(name);
    std::ranges::replace(flag, '_', '-');
    return flag;
  }

  std::string describe(const BadLabel &label) const override {
    return "the label at index " + std::to_string(label.sample) + " is " +
           formatNumber(label.value) + ", but " + ruleBrokenBy(label);
  }

  std::string describe(const Divergence &divergence) const override {
    return "in epoch " + std::to_string(divergence.epoch) + "/" +
           std::to_string(divergence.epochs) + ", after " +
           countedNoun(divergence.position, "sample") + ", " + divergence.what +
           " became NaN or infinite; lower --lr, add --clip-norm, or check the samples for such "
           "values. What was saved before is untouched";
  }
};

} // namespace

const Wording &commandWording() {
  static const CommandWording wording;
  return wording;
}

} // namespace tcc
