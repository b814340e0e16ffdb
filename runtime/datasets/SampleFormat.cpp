#include "runtime/datasets/SampleFormat.h"

#include "runtime/datasets/InputTensors.h"
#include "runtime/storage/Cast.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <ranges>

namespace tcc {
namespace {

/// How many samples of shape `sample` an array holds: 28x28 and Nx28x28 both suit 1x28x28.
std::optional<int64_t> countRows(const Extents &shape, const Extents &sample) {
  if (!shape.empty() && withoutOnes({shape.begin() + 1, shape.end()}) == withoutOnes(sample))
    return shape[0];
  return withoutOnes(shape) == withoutOnes(sample) ? std::optional(1) : std::nullopt;
}

struct Samples {
  int64_t count;
  Extents shape;
};

/// The same for an input whose samples may have run-time extents.
std::optional<Samples> findSamples(const SampleLayout &layout, size_t input, const Extents &shape) {
  const Extents typical = layout.sampleShape(layout.inputs[input]);
  if (std::ranges::none_of(std::views::iota(size_t(0), typical.size()),
                           [&](size_t d) { return layout.isOpen(input, d); })) {
    const std::optional<int64_t> rows = countRows(shape, typical);
    return rows ? std::optional(Samples{*rows, typical}) : std::nullopt;
  }
  std::optional<Extents> one = layout.fitSample(input, shape);
  if (one == shape)
    return Samples{1, shape};
  if (auto row = shape.empty() ? std::nullopt : layout.fitSample(input, rowShape(shape)))
    return Samples{shape[0], *row};
  return one ? std::optional(Samples{1, *one}) : std::nullopt;
}

/// The width follows it.
size_t heightAxis(const Extents &sample, bool channelsLast) {
  return sample.size() - 2 - channelsLast;
}

char *rowOf(const Tensor &rows, int64_t row) {
  return rows.data() + row * (rows.byteSize() / rows.shape()[0]);
}

void store(Preprocessing steps, Image image, const Augmentation &augmentation,
           std::optional<uint64_t> seed, const Batch &batch, int64_t row) {
  if (seed && augmentation.isOn())
    image = augmentation.apply(image, *seed);
  // A random crop takes the place of the usual one.
  if (seed && augmentation.leastArea)
    steps.resize = steps.crop = std::nullopt;
  std::vector<float> values(steps.channels * steps.input.height * steps.input.width);
  steps.apply(image, values.data());
  castElements(DType::F32, values.data(), batch[0].dtype(), rowOf(batch[0], row), values.size());
}

} // namespace

std::optional<ImageLayout> SampleFormat::imageLayoutOf(const SampleLayout &layout) {
  if (layout.inputs.size() != 1 || !isFloat(dtypeOf(layout.inputs[0])))
    return std::nullopt;
  return ImageLayout::of(layout.sampleShape(layout.inputs[0]));
}

bool SampleFormat::takesAnyImageSize(const SampleLayout &layout) {
  const std::optional<ImageLayout> image = imageLayoutOf(layout);
  if (!image)
    return false;
  const size_t axis = heightAxis(layout.sampleShape(layout.inputs[0]), image->channelsLast);
  return layout.isOpen(0, axis) && layout.isOpen(0, axis + 1);
}

Extents SampleFormat::imageShape(Size size) const {
  Extents shape = layout.sampleShape(layout.inputs[0]);
  const size_t axis = heightAxis(shape, preprocessing->channelsLast);
  shape[axis] = size.height;
  shape[axis + 1] = size.width;
  return shape;
}

std::vector<Extents> SampleFormat::imageFileShapes() const {
  if (preprocessing)
    return {imageShape(preprocessing->input)};
  std::vector<Extents> shapes;
  for (const tcc_port &port : layout.inputs)
    shapes.push_back(layout.sampleShape(port));
  return shapes;
}

Batch SampleFormat::newBatch(int64_t count, const std::vector<Extents> &shapes) const {
  Batch batch;
  for (size_t i = 0; i < shapes.size(); ++i)
    batch.push_back(
        Tensor::uninitialized(dtypeOf(layout.inputs[i]), shapeOfRows(count, shapes[i])));
  return batch;
}

void SampleFormat::readImage(const InputFile &file, const Batch &batch, int64_t row,
                             std::optional<uint64_t> seed) const {
  inFile(file.name(), [&] {
    if (!preprocessing)
      throw Error("the model takes no image: its input " + quote(layout.inputs[0].name) + " is " +
                  layout.describeInput(0) + "; give it arrays");
    store(*preprocessing, tcc::readImage(file, preprocessing->channels), augmentation, seed, batch,
          row);
  });
}

ArraySamples::ArraySamples(const SampleFormat &format, const TensorFile &file) : format(format) {
  TensorFile unlabelled(file.path(), file.format());
  const TensorEntry *labels = findLabels(file, format.layout.inputs.size());
  auto isInput = [&](const tcc_port &port) { return labels->name == port.name; };
  if (labels && std::ranges::any_of(format.layout.inputs, isInput))
    labels = nullptr;
  for (const TensorEntry &entry : file.tensors())
    if (&entry != labels)
      unlabelled.add(entry);

  auto describe = [&](size_t input) { return format.layout.describeInput(input); };
  for (const TensorEntry &entry : entriesForInputs(format.layout.inputs, describe, unlabelled)) {
    entry.checkSupported();
    if (entry.dtype == DType::U8 && format.preprocessing) {
      arrays.emplace_back(entry, findPixels(entry.shape()));
      shapes = {format.imageShape(pixels->steps.input)};
      continue;
    }
    format.layout.checkType(arrays.size(), entry.dtype);
    const std::optional<Samples> samples = findSamples(format.layout, arrays.size(), entry.shape());
    if (!samples)
      format.layout.rejectShape(arrays.size(), entry.shape());
    if (!arrays.empty() && samples->count != count())
      throw Error(quote(entry.name) + " has " + countedNoun(samples->count, "sample") +
                  ", but the array before it has " + std::to_string(count()));
    arrays.emplace_back(entry, samples->count);
    shapes.push_back(samples->shape);
  }
}

/// Returns the number of images.
int64_t ArraySamples::findPixels(const Extents &shape) {
  Preprocessing steps = *format.preprocessing;
  const Extents sample = format.imageShape(steps.input);
  const size_t rank = shape.size();
  std::optional<int64_t> rows = countRows(shape, sample);
  Size size = steps.input;
  bool channelsLast = steps.channelsLast;
  if (!rows) {
    channelsLast = rank >= 3 && shape[rank - 1] == steps.channels;
    const bool hasChannels = channelsLast || (rank >= 3 && shape[rank - 3] == steps.channels);
    const size_t imageRank = 2 + hasChannels;
    if ((!hasChannels && steps.channels != 1) || rank != imageRank + 1 || !elementCount(shape))
      format.layout.rejectShape(0, shape);
    rows = shape[0];
    size = {shape[rank - 2 - channelsLast], shape[rank - 1 - channelsLast]};
  }
  if (!format.userChoseSize && SampleFormat::takesAnyImageSize(format.layout))
    steps.input = size;
  if (size == steps.input && !format.userChoseSize)
    steps.resize = steps.crop = std::nullopt;
  pixels = {size, channelsLast, steps};
  return *rows;
}

void ArraySamples::read(int64_t index, const Batch &batch, int64_t row,
                        std::optional<uint64_t> seed) const {
  if (!pixels) {
    for (size_t i = 0; i < arrays.size(); ++i)
      arrays[i].read(index, batch[i].dtype(), rowOf(batch[i], row));
    return;
  }
  Image image(pixels->size, pixels->steps.channels);
  arrays[0].read(index, DType::U8, image.bytes.data());
  if (!pixels->channelsLast && image.channels > 1) {
    const std::vector<uint8_t> planes = image.bytes;
    const size_t area = planes.size() / image.channels;
    for (size_t i = 0; i < planes.size(); ++i)
      image.bytes[i % area * image.channels + i / area] = planes[i];
  }
  store(pixels->steps, std::move(image), format.augmentation, seed, batch, row);
}

} // namespace tcc
