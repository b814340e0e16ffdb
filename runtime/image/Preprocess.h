#pragma once

#include "runtime/image/Resize.h"

#include <optional>

namespace tcc {

/// How an image lies in one sample of a model's input.
struct ImageLayout {
  Size size;
  int64_t channels;
  bool channelsLast;

  /// Nothing unless a sample of this shape can be a grey or colour image.
  static std::optional<ImageLayout> of(std::vector<int64_t> sample);
};

/// Turns an image into a model's input, as torchvision's Resize, CenterCrop, ToTensor and Normalize
/// do with a Pillow image.
struct Preprocessing {
  /// For colour, ImageNet's recipe scaled to `input`. For grey, values from 0 to 1 and no margin.
  Preprocessing(Size input, int64_t channels);

  /// Writes `channels * input.height * input.width` values.
  void apply(const Image &image, float *values) const;

  Size input;
  int64_t channels;
  bool channelsLast = false;

  /// The image is scaled until it just covers this, or with `stretch` to exactly this.
  std::optional<Size> resize;
  bool stretch = false;
  /// Whatever size is left after the crop is scaled to `input`.
  std::optional<Size> crop;
  Interpolation interpolation = Interpolation::Bilinear;
  /// One per channel.
  std::vector<float> mean, deviation;
};

} // namespace tcc
