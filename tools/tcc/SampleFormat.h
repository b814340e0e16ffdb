#pragma once

#include "runtime/image/Preprocess.h"
#include "runtime/model/Model.h"
#include "tools/tcc/Arrays.h"
#include "tools/tcc/Command.h"

namespace tcc {

/// One tensor for each input of a model.
using Batch = std::vector<Tensor>;

/// What one sample is to a model, and how images and arrays become the rows of its batches.
class SampleFormat {
public:
  /// Throws `Error` if the inputs and the first output are not one row per sample.
  SampleFormat(std::span<const tcc_port> inputs, std::span<const tcc_port> outputs,
               const Arguments &arguments);

  /// The samples in each call of the model, unless it has a run-time batch.
  std::optional<int64_t> fixedBatch;
  /// The shape of a sample's part of the first output.
  Extents resultShape;

  size_t inputCount() const { return inputs.size(); }
  Batch newBatch(int64_t capacity) const;

  /// What the model takes for the first `samples` of `batch`.
  Batch finish(const Batch &batch, int64_t samples) const;

  void readImage(const InputFile &file, const Batch &batch, int64_t row) const;

private:
  friend class ArraySamples;

  Extents sampleShape(const tcc_port &port) const;
  char *rowOf(const Batch &batch, size_t input, int64_t row) const;
  void store(const Preprocessing &steps, const Image &image, const Batch &batch, int64_t row) const;

  std::vector<tcc_port> inputs;
  /// Whether the first extent of every array counts samples. If not, a call is one sample.
  bool hasBatchAxis;
  /// Empty if the model takes no image.
  std::optional<Preprocessing> preprocessing;
  bool userChoseSize;
};

/// The samples in a file of arrays. Where the model takes images, u8 arrays are images.
class ArraySamples {
public:
  /// Throws `Error` unless they suit the model. A tensor of labels beside them is passed over.
  ArraySamples(const SampleFormat &format, const TensorFile &file);

  int64_t count() const { return arrays[0].count; }
  void read(int64_t index, const Batch &batch, int64_t row) const;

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
