#include "tools/tcc/SampleFormat.h"

#include "runtime/storage/Cast.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/InputTensors.h"

#include <algorithm>

namespace tcc {
namespace {

bool sharesBatchAxis(std::span<const tcc_port> inputs, const tcc_port &result) {
  return result.rank > 0 && std::ranges::all_of(inputs, [&](const tcc_port &port) {
           return port.rank > 0 && port.shape[0] == result.shape[0] && port.shape[0] > 0 &&
                  port.batched == result.batched &&
                  (port.rank > 1 || result.rank > 1 || port.batched);
         });
}

/// How many samples of shape `sample` an array holds: 28x28 and Nx28x28 both suit 1x28x28.
std::optional<int64_t> countRows(const Extents &shape, const Extents &sample) {
  if (!shape.empty() && withoutOnes({shape.begin() + 1, shape.end()}) == withoutOnes(sample))
    return shape[0];
  return withoutOnes(shape) == withoutOnes(sample) ? std::optional(1) : std::nullopt;
}

[[noreturn]] void rejectShape(const tcc_port &port, const Extents &sample, const Extents &shape) {
  throw Error("input " + quote(port.name) + " takes samples of shape " + formatShape(sample) +
              ", but the array is " + formatShape(shape) +
              "; give one sample, or several along the first axis");
}

void checkType(const TensorEntry &entry, const tcc_port &port) {
  bool widensIntegers = !isFloat(entry.dtype) && dtypeOf(port) == DType::I64;
  if (entry.dtype != dtypeOf(port) && !widensIntegers &&
      !(isFloat(entry.dtype) && isFloat(dtypeOf(port))))
    throw Error("input " + quote(port.name) + " takes " + std::string(dtypeName(dtypeOf(port))) +
                ", but the array is " + std::string(dtypeName(entry.dtype)) +
                "; such arrays are not scaled or normalized, so convert it as the model expects");
}

} // namespace

SampleFormat::SampleFormat(std::span<const tcc_port> ports, std::span<const tcc_port> outputs,
                           const Arguments &arguments)
    : inputs(ports.begin(), ports.end()),
      userChoseSize(arguments.has("--resize") || arguments.has("--crop")) {
  const std::string &path = arguments.operands()[0];
  if (inputs.empty() || outputs.empty())
    throw FileError(path, "the model has no input or no output; use 'tcc run'");
  hasBatchAxis = sharesBatchAxis(inputs, outputs[0]);
  if (std::ranges::none_of(inputs, &tcc_port::batched))
    fixedBatch = hasBatchAxis ? outputs[0].shape[0] : 1;
  else if (!hasBatchAxis || outputs[0].shape[0] != 1)
    throw FileError(
        path, "the model's inputs and first output are not one row per sample; use 'tcc run'");
  resultShape = sampleShape(outputs[0]);

  Extents shape = sampleShape(inputs[0]);
  if (shape.size() == 4 && shape[0] == 1)
    shape.erase(shape.begin());
  if (shape.size() == 2)
    shape.insert(shape.begin(), 1);
  auto isChannels = [](int64_t extent) { return extent == 1 || extent == 3; };
  if (inputs.size() != 1 || !isFloat(dtypeOf(inputs[0])) || shape.size() != 3 || !inputs[0].bytes)
    return;
  if (isChannels(shape[0])) {
    preprocessing = readPreprocessing(arguments, {shape[1], shape[2]}, shape[0]);
  } else if (isChannels(shape[2])) {
    preprocessing = readPreprocessing(arguments, {shape[0], shape[1]}, shape[2]);
    preprocessing->channelsLast = true;
  }
}

Extents SampleFormat::sampleShape(const tcc_port &port) const {
  return {port.shape + hasBatchAxis, port.shape + port.rank};
}

char *SampleFormat::rowOf(const Batch &batch, size_t input, int64_t row) const {
  return batch[input].data() + row * (inputs[input].bytes / fixedBatch.value_or(1));
}

Batch SampleFormat::newBatch(int64_t capacity) const {
  Batch batch;
  for (const tcc_port &port : inputs)
    batch.push_back(Tensor::uninitialized(dtypeOf(port), shapeOf(port, capacity)));
  return batch;
}

Batch SampleFormat::finish(const Batch &batch, int64_t samples) const {
  Batch finished;
  for (size_t i = 0; i < inputs.size(); ++i) {
    // A fixed batch is filled up with copies of a real sample, which the model is sure to take.
    for (int64_t row = samples; row < fixedBatch.value_or(0); ++row)
      std::copy(rowOf(batch, i, 0), rowOf(batch, i, 1), rowOf(batch, i, row));
    finished.emplace_back(batch[i].storage(), TensorLayout::rowMajor(shapeOf(inputs[i], samples)));
  }
  return finished;
}

void SampleFormat::store(const Preprocessing &steps, const Image &image, const Batch &batch,
                         int64_t row) const {
  std::vector<float> values(steps.channels * steps.input.height * steps.input.width);
  steps.apply(image, values.data());
  castElements(DType::F32, values.data(), batch[0].dtype(), rowOf(batch, 0, row), values.size());
}

void SampleFormat::readImage(const InputFile &file, const Batch &batch, int64_t row) const {
  inFile(file.name(), [&] {
    if (!preprocessing)
      throw Error("the model takes no image: its input " + quote(inputs[0].name) + " is " +
                  describePort(inputs[0]) + "; give it arrays");
    store(*preprocessing, tcc::readImage(file, preprocessing->channels), batch, row);
  });
}

ArraySamples::ArraySamples(const SampleFormat &format, const TensorFile &file) : format(format) {
  TensorFile unlabelled(file.path(), file.format());
  const TensorEntry *labels = findLabels(file, format.inputs.size());
  auto isInput = [&](const tcc_port &port) { return labels->name == port.name; };
  if (labels && std::ranges::any_of(format.inputs, isInput))
    labels = nullptr;
  for (const TensorEntry &entry : file.tensors())
    if (&entry != labels)
      unlabelled.add(entry);

  for (const TensorEntry &entry : entriesForInputs(format.inputs, unlabelled)) {
    const tcc_port &port = format.inputs[arrays.size()];
    entry.checkSupported();
    if (entry.dtype == DType::U8 && format.preprocessing) {
      arrays.emplace_back(entry, findPixels(entry.shape()));
      continue;
    }
    checkType(entry, port);
    std::optional<int64_t> rows = countRows(entry.shape(), format.sampleShape(port));
    if (!rows)
      rejectShape(port, format.sampleShape(port), entry.shape());
    if (!arrays.empty() && *rows != count())
      throw Error(quote(entry.name) + " has " + countOf(*rows, "sample") +
                  ", but the array before it has " + std::to_string(count()));
    arrays.emplace_back(entry, *rows);
  }
}

/// Returns the number of images.
int64_t ArraySamples::findPixels(const Extents &shape) {
  Preprocessing steps = *format.preprocessing;
  const Extents sample = format.sampleShape(format.inputs[0]);
  const size_t rank = shape.size();
  std::optional<int64_t> rows = countRows(shape, sample);
  Size size = steps.input;
  bool channelsLast = steps.channelsLast;
  if (!rows) {
    channelsLast = rank >= 3 && shape[rank - 1] == steps.channels;
    const bool hasChannels = channelsLast || (rank >= 3 && shape[rank - 3] == steps.channels);
    const size_t imageRank = 2 + hasChannels;
    if ((!hasChannels && steps.channels != 1) || rank != imageRank + 1 || !elementCount(shape))
      rejectShape(format.inputs[0], sample, shape);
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
      arrays[i].read(index, batch[i].dtype(), format.rowOf(batch, i, row));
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
  format.store(pixels->steps, image, batch, row);
}

} // namespace tcc
