#include "runtime/image/Preprocess.h"

#include <algorithm>
#include <cmath>

namespace tcc {
namespace {

Size scaledToCover(Size image, Size box) {
  if (image.height * box.width <= image.width * box.height)
    return {box.height, box.height * image.width / image.height};
  return {box.width * image.height / image.width, box.width};
}

} // namespace

std::optional<ImageLayout> ImageLayout::of(std::vector<int64_t> sample) {
  if (sample.size() == 4 && sample[0] == 1)
    sample.erase(sample.begin());
  if (sample.size() == 2)
    sample.insert(sample.begin(), 1);
  if (sample.size() != 3 || std::ranges::count(sample, 0))
    return std::nullopt;
  auto isChannels = [](int64_t extent) { return extent == 1 || extent == 3; };
  if (isChannels(sample[0]))
    return ImageLayout{{sample[1], sample[2]}, sample[0], /*channelsLast=*/false};
  if (isChannels(sample[2]))
    return ImageLayout{{sample[0], sample[1]}, sample[2], /*channelsLast=*/true};
  return std::nullopt;
}

Preprocessing::Preprocessing(Size input, int64_t channels)
    : input(input), channels(channels), resize(input), crop(input), mean{0}, deviation{1} {
  if (channels == 1)
    return;
  constexpr double margin = 256.0 / 224;
  resize = {std::lround(input.height * margin), std::lround(input.width * margin)};
  mean = {0.485f, 0.456f, 0.406f};
  deviation = {0.229f, 0.224f, 0.225f};
}

void Preprocessing::apply(const Image &image, float *values) const {
  Size resized = !resize ? image.size : stretch ? *resize : scaledToCover(image.size, *resize);
  Image fitted = resizeAndCrop(image, resized, crop.value_or(resized), interpolation);
  if (fitted.size != input)
    fitted = resizeAndCrop(fitted, input, input, interpolation);

  int64_t pixels = input.height * input.width;
  for (int64_t i = 0; i < pixels; ++i)
    for (int64_t c = 0; c < channels; ++c)
      values[channelsLast ? i * channels + c : c * pixels + i] =
          (fitted.pixel(0, i)[c] / 255.0f - mean[c]) / deviation[c];
}

} // namespace tcc
