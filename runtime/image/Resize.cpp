#include "runtime/image/Resize.h"

#include <algorithm>
#include <cmath>

namespace tcc {
namespace {

constexpr int fractionBits = 22;

/// The source pixels that make one pixel of the result, with weights in fixed point.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;

  uint8_t apply(const uint8_t *firstPixel, int64_t stride) const {
    int32_t sum = 1 << (fractionBits - 1);
    for (size_t i = 0; i < weights.size(); ++i)
      sum += weights[i] * firstPixel[i * stride];
    return std::clamp(sum >> fractionBits, 0, 255);
  }
};

double kernel(Interpolation interpolation, double distance) {
  double d = std::abs(distance);
  if (interpolation == Interpolation::Bilinear)
    return std::max(0.0, 1 - d);
  // Keys' cubic with a = -1/2.
  if (d < 1)
    return (1.5 * d - 2.5) * d * d + 1;
  return d < 2 ? -0.5 * (((d - 5) * d + 8) * d - 4) : 0;
}

Taps tapsFor(int64_t index, int64_t source, int64_t resized, Interpolation interpolation) {
  double scale = static_cast<double>(source) / resized, centre = (index + 0.5) * scale;
  // Shrinking widens the kernel, which is what removes aliasing.
  double stretch = std::max(scale, 1.0);
  double radius = stretch * (interpolation == Interpolation::Bilinear ? 1 : 2);
  Taps taps = {std::max<int64_t>(std::floor(centre - radius + 0.5), 0)};
  int64_t end = std::min<int64_t>(std::floor(centre + radius + 0.5), source);

  std::vector<double> weights;
  double total = 0;
  for (int64_t i = taps.first; i < end; ++i)
    total += weights.emplace_back(kernel(interpolation, (i - centre + 0.5) * (1 / stretch)));
  for (double weight : weights)
    taps.weights.push_back(std::lround(weight / total * (1 << fractionBits)));
  return taps;
}

/// Taps for each position of the crop along one axis; none where it is padding.
std::vector<Taps> tapsForAxis(int64_t source, int64_t resized, int64_t crop,
                              Interpolation interpolation) {
  // torchvision rounds a crop's offset to even, and puts odd padding after the image.
  int64_t offset = resized >= crop ? std::lrint((resized - crop) / 2.0) : (resized - crop) / 2;
  std::vector<Taps> axis(crop);
  for (int64_t i = std::max<int64_t>(-offset, 0); i < std::min(crop, resized - offset); ++i)
    axis[i] = tapsFor(i + offset, source, resized, interpolation);
  return axis;
}

Image resampleColumns(const Image &image, const std::vector<Taps> &columns) {
  Image result({image.size.height, std::ssize(columns)}, image.channels);
  for (int64_t y = 0; y < image.size.height; ++y)
    for (size_t x = 0; x < columns.size(); ++x)
      for (int64_t c = 0; c < image.channels; ++c)
        result.pixel(y, x)[c] =
            columns[x].apply(image.pixel(y, columns[x].first) + c, image.channels);
  return result;
}

Image resampleRows(const Image &image, const std::vector<Taps> &rows) {
  Image result({std::ssize(rows), image.size.width}, image.channels);
  int64_t rowBytes = image.size.width * image.channels;
  for (size_t y = 0; y < rows.size(); ++y)
    for (int64_t i = 0; i < rowBytes; ++i)
      result.pixel(y, 0)[i] = rows[y].apply(image.pixel(rows[y].first, 0) + i, rowBytes);
  return result;
}

} // namespace

Image resizeAndCrop(const Image &image, Size resized, Size crop, Interpolation interpolation) {
  if (image.size == resized && resized == crop)
    return image;
  auto columns = tapsForAxis(image.size.width, resized.width, crop.width, interpolation);
  auto rows = tapsForAxis(image.size.height, resized.height, crop.height, interpolation);
  // Each pass rounds to bytes, so their order shows. This is the choice of Pillow 13.
  int64_t rowsLost = image.size.height - resized.height;
  if (rowsLost > 0 && rowsLost > 2 * (image.size.width - resized.width))
    return resampleColumns(resampleRows(image, rows), columns);
  return resampleRows(resampleColumns(image, columns), rows);
}

} // namespace tcc
