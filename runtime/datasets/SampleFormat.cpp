#include "runtime/datasets/SampleFormat.h"

#include "runtime/datasets/InputTensors.h"
#include "runtime/storage/Cast.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

/// How many samples of shape `sample` an array holds: 28x28 and Nx28x28 both suit 1x28x28.
std::optional<int64_t> countRows(const Extents &shape, const Extents &sample) {
  if (!shape.empty() && withoutOnes({shape.begin() + 1, shape.end()}) == withoutOnes(sample))
    return shape[0];
  return withoutOnes(shape) == withoutOnes(sample) ? std::optional(1) : std::nullopt;
}

char *rowOf(const Tensor &rows, int64_t row) {
  return rows.data() + row * (rows.byteSize() / rows.shape()[0]);
}

void store(const Preprocessing &steps, const Image &image, const Batch &batch, int64_t row) {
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

void SampleFormat::readImage(const InputFile &file, const Batch &batch, int64_t row) const {
  inFile(file.name(), [&] {
    if (!preprocessing)
      throw Error("the model takes no image: its input " + quote(layout.inputs[0].name) + " is " +
                  describePort(layout.inputs[0]) + "; give it arrays");
    store(*preprocessing, tcc::readImage(file, preprocessing->channels), batch, row);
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

  for (const TensorEntry &entry : entriesForInputs(format.layout.inputs, unlabelled)) {
    const tcc_port &port = format.layout.inputs[arrays.size()];
    entry.checkSupported();
    if (entry.dtype == DType::U8 && format.preprocessing) {
      arrays.emplace_back(entry, findPixels(entry.shape()));
      continue;
    }
    format.layout.checkType(arrays.size(), entry.dtype);
    std::optional<int64_t> rows = countRows(entry.shape(), format.layout.sampleShape(port));
    if (!rows)
      format.layout.rejectShape(arrays.size(), entry.shape());
    if (!arrays.empty() && *rows != count())
      throw Error(quote(entry.name) + " has " + countedNoun(*rows, "sample") +
                  ", but the array before it has " + std::to_string(count()));
    arrays.emplace_back(entry, *rows);
  }
}

/// Returns the number of images.
int64_t ArraySamples::findPixels(const Extents &shape) {
  Preprocessing steps = *format.preprocessing;
  const Extents sample = format.layout.sampleShape(format.layout.inputs[0]);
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
  if (size == steps.input && !format.userChoseSize)
    steps.resize = steps.crop = std::nullopt;
  pixels = {size, channelsLast, steps};
  return *rows;
}

void ArraySamples::read(int64_t index, const Batch &batch, int64_t row) const {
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
  store(pixels->steps, image, batch, row);
}

} // namespace tcc
