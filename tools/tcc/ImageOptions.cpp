#include "tools/tcc/ImageOptions.h"

#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

constexpr int64_t maxSide = 1 << 16;

struct SizeOption {
  /// Empty for "none".
  std::optional<Size> size;
  bool hasBothSides = false;
};

SizeOption readSize(const Arguments &arguments, const char *option) {
  if (arguments.value(option) == "none")
    return {};
  std::vector<int64_t> sides = parseExtents(arguments.value(option), option);
  if (sides.size() > 2 || std::ranges::min(sides) < 1 || std::ranges::max(sides) > maxSide)
    throw UsageError(std::string(option) + " must be N, HxW or none, with sides from 1 to " +
                     std::to_string(maxSide));
  return {Size{sides.front(), sides.back()}, sides.size() == 2};
}

void readPerChannel(const Arguments &arguments, const char *option, std::vector<float> &values) {
  std::vector<double> given = arguments.numbers(option);
  if (given.size() > 1 && given.size() != values.size())
    throw UsageError(std::string(option) + " has " + countedNoun(given.size(), "number") +
                     ", but the model's input has " + countedNoun(values.size(), "channel"));
  for (size_t i = 0; i < values.size() && !given.empty(); ++i)
    values[i] = given[i % given.size()];
}

} // namespace

OptionGroup imageOptions() {
  return {
      "Preparing images",
      {{"--resize", "N|HxW|none",
        "scale the shorter side to N, or both to HxW (default: the input's size, times 256/224 "
        "for colour)"},
       {"--crop", "N|HxW|none", "then keep this much of the centre (default: the input's size)"},
       {"--interpolation", "KIND", "bilinear (default) or bicubic"},
       {"--mean", "R,G,B", "subtracted from values of 0 to 1 (default: ImageNet's; 0 for grey)"},
       {"--std", "R,G,B", "then divides them (default: ImageNet's; 1 for grey)"}}};
}

Preprocessing readPreprocessing(const Arguments &arguments, Size input, int64_t channels) {
  Preprocessing steps(input, channels);
  if (arguments.has("--resize")) {
    SizeOption resize = readSize(arguments, "--resize");
    steps.resize = resize.size;
    steps.stretch = resize.hasBothSides;
  }
  if (arguments.has("--crop"))
    steps.crop = readSize(arguments, "--crop").size;

  std::string interpolation = arguments.value("--interpolation", "bilinear");
  if (interpolation == "bicubic")
    steps.interpolation = Interpolation::Bicubic;
  else if (interpolation != "bilinear")
    throw UsageError("--interpolation must be bilinear or bicubic, not " + quote(interpolation));

  readPerChannel(arguments, "--mean", steps.mean);
  readPerChannel(arguments, "--std", steps.deviation);
  if (std::ranges::min(steps.deviation) <= 0)
    throw UsageError("--std must be above zero");
  return steps;
}

} // namespace tcc
