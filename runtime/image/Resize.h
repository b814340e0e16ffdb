#pragma once

#include "runtime/image/Image.h"

namespace tcc {

enum class Interpolation { Bilinear, Bicubic };

/// The centre `crop` of `image` once it is resized to `resized`, black where that is smaller.
/// Resizing is antialiased and rounds as Pillow's does, and only what is kept is computed.
Image resizeAndCrop(const Image &image, Size resized, Size crop, Interpolation interpolation);

} // namespace tcc
