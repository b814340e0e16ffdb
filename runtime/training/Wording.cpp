#include "runtime/training/Wording.h"

#include "runtime/support/Text.h"

namespace tcc {

const Wording &Wording::ofLibrary() {
  static const Wording wording;
  return wording;
}

std::string Wording::describe(const BadLabel &label) const {
  const std::string start = "a label is " + formatNumber(label.value) + ", but ",
                    range = std::to_string(label.first) + " to " + std::to_string(label.last);
  if (label.isClass)
    return start + "the classes run from " + range;
  if (label.problem == BadLabel::Problem::NotFinite)
    return start + "must be finite";
  return start + std::string(lossNames()[size_t(label.loss)]) + " takes labels from " + range;
}

std::string Wording::describe(const Divergence &divergence) const {
  return divergence.what + " became " + formatNumber(divergence.value) + " in epoch " +
         std::to_string(divergence.epoch) +
         (divergence.wasStepTaken ? "" : ", so that step was not taken") +
         "; lower the learning rate, or look for NaN in the samples";
}

const std::vector<std::string_view> &lossNames() {
  static const std::vector<std::string_view> names = {"cross_entropy",   "nll", "bce",
                                                      "bce_with_logits", "mse", "l1"};
  return names;
}

} // namespace tcc
