#pragma once

#include "runtime/image/Image.h"

#include <optional>

namespace tcc {

/// Varies the images of training, as torchvision's RandomResizedCrop and RandomHorizontalFlip do.
struct Augmentation {
  /// The least share of the area that a crop keeps. Without one, nothing is cropped.
  std::optional<double> leastArea;
  bool flips = false;

  bool isOn() const { return leastArea || flips; }
  /// A seed gives the same result on every machine. The crop is not resized yet.
  Image apply(const Image &image, uint64_t seed) const;
};

} // namespace tcc
