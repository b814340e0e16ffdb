#include "runtime/image/Augmentation.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace tcc {
namespace {

/// Of a crop's longer side to its shorter.
constexpr double widestRatio = 4.0 / 3;
constexpr int mostAttempts = 10;

/// The standard's distributions differ between libraries.
double draw(std::mt19937_64 &random) { return static_cast<double>(random() >> 11) * 0x1p-53; }

std::optional<Size> drawSize(Size image, double leastArea, std::mt19937_64 &random) {
  for (int attempt = 0; attempt < mostAttempts; ++attempt) {
    const double area = image.height * image.width * std::lerp(leastArea, 1.0, draw(random));
    const double ratio = std::pow(widestRatio, 2 * draw(random) - 1);
    const Size size{std::lround(std::sqrt(area / ratio)), std::lround(std::sqrt(area * ratio))};
    if (size.height > 0 && size.height <= image.height && size.width > 0 &&
        size.width <= image.width)
      return size;
  }
  return std::nullopt;
}

} // namespace

Image Augmentation::apply(const Image &image, uint64_t seed) const {
  std::mt19937_64 random(seed);
  const auto [height, width] = image.size;
  const bool isFlipped = draw(random) < 0.5 && flips;
  const std::optional<Size> drawn =
      leastArea ? drawSize(image.size, *leastArea, random) : image.size;
  const Size centre{std::min<int64_t>(height, std::lround(width * widestRatio)),
                    std::min<int64_t>(width, std::lround(height * widestRatio))};
  Image part(drawn.value_or(centre), image.channels);
  auto place = [&](int64_t room) { return drawn ? int64_t(draw(random) * (room + 1)) : room / 2; };
  const int64_t top = place(height - part.size.height), left = place(width - part.size.width);
  for (int64_t y = 0; y < part.size.height; ++y)
    for (int64_t x = 0; x < part.size.width; ++x)
      std::copy_n(image.pixel(top + y, left + x), image.channels,
                  part.pixel(y, isFlipped ? part.size.width - 1 - x : x));
  return part;
}

} // namespace tcc
