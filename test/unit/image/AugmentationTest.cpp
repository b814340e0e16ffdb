#include "runtime/image/Augmentation.h"

#include <gtest/gtest.h>

namespace tcc {
namespace {

/// A pixel holds its row and its column.
Image numbered(Size size) {
  Image image(size, 3);
  for (int64_t y = 0; y < size.height; ++y)
    for (int64_t x = 0; x < size.width; ++x)
      std::tie(image.pixel(y, x)[0], image.pixel(y, x)[1]) = std::pair<uint8_t, uint8_t>(y, x);
  return image;
}

TEST(Augmentation, CropsAreBoxesOfTheImageAndHalfAreMirrored) {
  const Image image = numbered({150, 200});
  int mirrored = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const Image part = Augmentation{0.25, true}.apply(image, seed);
    const auto [height, width] = part.size;
    EXPECT_GE(height * width, 0.24 * 150 * 200);
    EXPECT_LE(std::max(height, width), 1.36 * std::min(height, width));
    const uint8_t *first = part.pixel(0, 0), *last = part.pixel(height - 1, width - 1);
    EXPECT_EQ(last[0] - first[0], height - 1);
    EXPECT_EQ(std::abs(last[1] - first[1]), width - 1);
    mirrored += last[1] < first[1];
  }
  EXPECT_NEAR(mirrored, 200, 40);
}

TEST(Augmentation, AStripGivesItsCentre) {
  const Image part = Augmentation{0.9}.apply(numbered({3, 200}), 1);
  EXPECT_EQ(part.size, (Size{3, 4}));
  EXPECT_EQ(part.pixel(0, 0)[1], 98);
}

} // namespace
} // namespace tcc
