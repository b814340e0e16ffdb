#include "runtime/training/SampleLayout.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cstring>

namespace tcc {
namespace {

/// How far to look for a batch that a model's conditions allow.
constexpr int64_t mostBatchesTried = 4096;

bool varies(const tcc_dimension &dimension) { return !dimension.is_fixed; }

/// Vectors of one fixed length are taken for a single sample.
bool sharesBatchAxis(const std::vector<tcc_port> &ports) {
  const tcc_port &first = ports[0];
  auto startsAsFirst = [&](const tcc_port &port) {
    return port.rank > 0 && port.shape[0] > 0 && port.shape[0] == first.shape[0] &&
           port.batched == first.batched;
  };
  auto hasRows = [](const tcc_port &port) { return port.rank > 1 || port.batched; };
  return std::ranges::all_of(ports, startsAsFirst) && std::ranges::any_of(ports, hasRows);
}

/// Adds copies of a real sample, which the model is sure to take.
Tensor filledUp(const Tensor &rows, int64_t size) {
  const int64_t count = rows.shape()[0], rowBytes = rows.byteSize() / count;
  Tensor filled = Tensor::uninitialized(rows.dtype(), shapeOfRows(size, rowShape(rows.shape())));
  for (int64_t row = 0; row < size; ++row)
    std::copy_n(rows.data() + (row < count ? row * rowBytes : 0), rowBytes,
                filled.data() + row * rowBytes);
  return filled;
}

} // namespace

SampleLayout::SampleLayout(std::span<const tcc_port> inputPorts, std::span<const tcc_port> outputs,
                           std::vector<int64_t> chosen, std::optional<ModelCalls> calls)
    : inputs(inputPorts.begin(), inputPorts.end()), resultIndices(std::move(chosen)), model(calls) {
  if (inputs.empty() || outputs.empty())
    throw Error("the model has no input or no output");
  for (int64_t index : resultIndices) {
    if (index < 0 || index >= std::ssize(outputs))
      throw Failure(TCC_ERROR_NOT_FOUND, "the model has no output " + std::to_string(index) +
                                             "; it has " + countedNoun(outputs.size(), "output"));
    results.push_back(outputs[index]);
  }
  std::vector<tcc_port> ports = inputs;
  ports.insert(ports.end(), results.begin(), results.end());
  hasBatchAxis = sharesBatchAxis(ports);
  if (isOpenModel())
    findOpenBatchAxis();
  else if (std::ranges::none_of(ports, &tcc_port::batched))
    fixedBatch = hasBatchAxis ? ports[0].shape[0] : 1;
  else if (!hasBatchAxis || ports[0].shape[0] != 1)
    throw Error(std::string("the model's inputs and ") +
                (resultIndices == std::vector<int64_t>{0} ? "first output" : "outputs") +
                " are not one row per sample");
}

void SampleLayout::findOpenBatchAxis() {
  std::vector<std::span<const tcc_dimension>> ports;
  for (size_t i = 0; i < inputs.size(); ++i)
    ports.push_back(model->inputDimensions(i));
  for (int64_t index : resultIndices)
    ports.push_back(model->outputDimensions(index));
  auto startsAsFirst = [&](std::span<const tcc_dimension> port) {
    auto usesBatch = [&](const tcc_dimension &x) {
      return x.extent >= 0 && x.extent == port[0].extent;
    };
    return !port.empty() && std::strcmp(port[0].formula, ports[0][0].formula) == 0 &&
           std::ranges::none_of(port.subspan(1), usesBatch);
  };
  const bool isShared = std::ranges::all_of(ports, startsAsFirst);
  if (isShared && ports[0][0].extent >= 0) {
    hasBatchAxis = true;
    return;
  }
  hasBatchAxis &= isShared && ports[0][0].is_fixed;
  fixedBatch = hasBatchAxis ? inputs[0].shape[0] : 1;
}

std::span<const tcc_dimension> SampleLayout::sampleDimensions(size_t input) const {
  if (!isOpenModel())
    return {};
  return model->inputDimensions(input).subspan(hasBatchAxis);
}

bool SampleLayout::isOpen(size_t input, size_t dimension) const {
  return isOpenModel() && varies(sampleDimensions(input)[dimension]);
}

bool SampleLayout::hasOpenResult() const {
  return isOpenModel() &&
         std::ranges::any_of(model->outputDimensions(resultIndices[0]).subspan(hasBatchAxis),
                             varies);
}

std::optional<Extents> SampleLayout::fitSample(size_t input, const Extents &given) const {
  Extents sample = sampleShape(inputs[input]);
  const std::span<const tcc_dimension> dimensions = sampleDimensions(input);
  if (std::ranges::none_of(dimensions, varies))
    return fitsShape(given, sample) ? std::optional(sample) : std::nullopt;

  // Fixed extents of 1 may be left out, and a flat array settles one open extent.
  std::vector<size_t> places, open;
  int64_t fixedCount = 1;
  for (size_t d = 0; d < sample.size(); ++d) {
    if (given.size() == sample.size() || varies(dimensions[d]) || sample[d] != 1)
      places.push_back(d);
    if (varies(dimensions[d]))
      open.push_back(d);
    else
      fixedCount *= sample[d];
  }
  if (given.size() == places.size()) {
    for (size_t i = 0; i < places.size(); ++i) {
      if (!varies(dimensions[places[i]]) && given[i] != sample[places[i]])
        return std::nullopt;
      sample[places[i]] = given[i];
    }
    return sample;
  }
  if (given.size() != 1 || open.size() != 1 || !fixedCount || given[0] % fixedCount)
    return std::nullopt;
  sample[open[0]] = given[0] / fixedCount;
  return sample;
}

std::string SampleLayout::describeSample(size_t input) const {
  return isOpenModel() ? formatDimensions(sampleDimensions(input))
                       : formatShape(sampleShape(inputs[input]));
}

Batch SampleLayout::newBatch(std::span<const tcc_port> ports, int64_t count) const {
  Batch batch;
  for (const tcc_port &port : ports)
    batch.push_back(Tensor::uninitialized(dtypeOf(port), shapeOfRows(count, sampleShape(port))));
  return batch;
}

void SampleLayout::checkType(size_t input, DType given) const {
  const DType wanted = dtypeOf(inputs[input]);
  const bool widensIntegers = !isFloat(given) && wanted == DType::I64;
  if (given != wanted && !widensIntegers && !(isFloat(given) && isFloat(wanted)))
    throw Error("input " + quote(inputs[input].name) + " takes " + std::string(dtypeName(wanted)) +
                ", but the array is " + std::string(dtypeName(given)) +
                "; such arrays are not scaled or normalized, so convert it as the model expects");
}

void SampleLayout::rejectShape(size_t input, const Extents &given) const {
  throw Error("input " + quote(inputs[input].name) + " takes samples of shape " +
              describeSample(input) + ", but the array is " + formatShape(given) +
              "; give one sample, or several along the first axis");
}

void SampleLayout::checkExtents(const std::vector<Extents> &samples) const {
  if (!isOpenModel())
    return;
  Batch empty;
  for (const Extents &sample : samples)
    empty.push_back(Tensor::uninitialized(DType::U8, shapeOfRows(0, sample)));
  const int64_t size = callSize(empty, 1);
  std::vector<Extents> shapes;
  for (const Extents &sample : samples)
    shapes.push_back(hasBatchAxis ? shapeOfRows(size, sample) : sample);
  model->shapesFor(shapes, nullptr);
}

Batch SampleLayout::conform(const std::vector<Tensor> &given) const {
  if (given.size() != inputs.size())
    throw Error("the model takes " + countedNoun(inputs.size(), "input") + ", but got " +
                std::to_string(given.size()));
  const int64_t count = countSamples(given);
  Batch batch;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::optional<Extents> sample = fitSample(i, rowShape(given[i].shape()));
    checkType(i, given[i].dtype());
    if (!sample)
      throw Error("input " + quote(inputs[i].name) + " takes samples of shape " +
                  describeSample(i) + ", but each row of its tensor is " +
                  formatShape(rowShape(given[i].shape())));
    batch.push_back(reshaped(given[i].contiguous(dtypeOf(inputs[i])), shapeOfRows(count, *sample)));
  }
  return batch;
}

int64_t SampleLayout::callSize(const Batch &batch, int64_t count) const {
  if (fixedBatch || !model || !model->extentsInfo())
    return fixedBatch.value_or(count);
  std::vector<Extents> shapes;
  for (const Tensor &rows : batch)
    shapes.push_back(shapeOfRows(inputs[0].shape[0], rowShape(rows.shape())));
  Extents extents = model->extentsOf(shapes);

  const tcc_dimension &axis = model->extentsInfo()->inputs[0][0];
  const tcc_extent &range = model->extents()[axis.extent];
  auto sizeAt = [&](int64_t value) { return value * axis.scale + axis.offset; };
  auto isAllowed = [&](int64_t value) {
    extents[axis.extent] = value;
    return sizeAt(value) > 0 && model->accepts(extents);
  };
  const int64_t wanted = isOpenModel() ? std::min(count, mostOpenSamples) : count;
  const int64_t nearest = std::clamp((wanted - axis.offset) / axis.scale, range.min, range.max);
  for (int64_t value = nearest; value >= std::max(range.min, nearest - mostBatchesTried); --value)
    if (isAllowed(value))
      return sizeAt(value);
  for (int64_t value = nearest; value <= std::min(range.max, nearest + mostBatchesTried); ++value)
    if (isAllowed(value))
      return sizeAt(value);
  // If the model refuses this one too, another extent is at fault, and the call will say which.
  return std::max<int64_t>(sizeAt(range.typical), 1);
}

std::vector<Tensor> SampleLayout::callInputs(const Batch &batch, int64_t first,
                                             int64_t count) const {
  const int64_t size = callSize(batch, count);
  std::vector<Tensor> tensors;
  for (const Tensor &whole : batch) {
    const Tensor rows = rowsOf(whole, first, count);
    if (!hasBatchAxis)
      tensors.push_back(reshaped(rows, rowShape(rows.shape())));
    else
      tensors.push_back(count < size ? filledUp(rows, size) : rows);
  }
  return tensors;
}

Tensor SampleLayout::callRows(const Tensor &output, int64_t count) const {
  return hasBatchAxis ? rowsOf(output, 0, count) : reshaped(output, shapeOfRows(1, output.shape()));
}

} // namespace tcc
