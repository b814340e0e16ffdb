#pragma once

#include "runtime/support/InputFile.h"

#include <vector>

namespace tcc {

struct Size {
  int64_t height = 0;
  int64_t width = 0;

  bool operator==(const Size &) const = default;
};

/// Rows of grey or RGB pixels, one byte per channel.
struct Image {
  /// More than any camera takes, and checked before memory is allocated.
  static constexpr int64_t maxPixels = 300'000'000;

  /// A black image. Throws `Error` for one that is too large.
  Image(Size size, int64_t channels);

  uint8_t *pixel(int64_t y, int64_t x) { return bytes.data() + (y * size.width + x) * channels; }
  const uint8_t *pixel(int64_t y, int64_t x) const {
    return const_cast<Image *>(this)->pixel(y, x);
  }

  Size size;
  int64_t channels;
  std::vector<uint8_t> bytes;
};

bool isJpegOrPng(const InputFile &file);

/// Decodes a JPEG or PNG file, upright and with 1 or 3 `channels`. As in Pillow, alpha is dropped
/// and colour profiles are ignored. Throws `FileError`.
Image readImage(const InputFile &file, int64_t channels);

} // namespace tcc
