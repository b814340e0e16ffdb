#pragma once

#include "runtime/datasets/ArrayPath.h"
#include "runtime/image/Augmentation.h"
#include "runtime/image/Preprocess.h"
#include "runtime/training/SampleLayout.h"

namespace tcc {

/// How images become the rows of a model's batches.
struct SampleFormat {
  /// Nothing unless the model takes one image.
  static std::optional<ImageLayout> imageLayoutOf(const SampleLayout &layout);

  /// Whether the model takes an image, of any height and width.
  static bool takesAnyImageSize(const SampleLayout &layout);

  /// The shape of the sample that an image of this size is.
  Extents imageShape(Size size) const;
  /// For each input: the shape of a sample that comes from an image file.
  std::vector<Extents> imageFileShapes() const;

  /// Room for `count` samples, which have one of the shapes for each input.
  Batch newBatch(int64_t count, const std::vector<Extents> &shapes) const;
  /// With a seed, the image is augmented.
  void readImage(const InputFile &file, const Batch &batch, int64_t row,
                 std::optional<uint64_t> seed = {}) const;

  SampleLayout layout;
  /// Empty if the model takes no image.
  std::optional<Preprocessing> preprocessing;
  /// Whether arrays of pixels are resized and cropped even if they have the input's size.
  bool userChoseSize = false;
  Augmentation augmentation;
};

/// The samples in a file of arrays. Where the model takes images, u8 arrays are images.
class ArraySamples {
public:
  /// Throws `Error` unless they suit the model. A tensor of labels beside them is passed over.
  ArraySamples(const SampleFormat &format, const TensorFile &file);

  int64_t count() const { return arrays[0].count; }
  bool areImages() const { return pixels.has_value(); }
  void read(int64_t index, const Batch &batch, int64_t row,
            std::optional<uint64_t> seed = {}) const;

  /// A sample's shape for each input.
  std::vector<Extents> shapes;

private:
  struct Pixels {
    Size size;
    bool channelsLast;
    Preprocessing steps;
  };
  int64_t findPixels(const Extents &shape);

  const SampleFormat &format;
  std::vector<ArrayRows> arrays;
  std::optional<Pixels> pixels;
};

} // namespace tcc
