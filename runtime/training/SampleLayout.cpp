#include "runtime/training/SampleLayout.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>

namespace tcc {
namespace {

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
                           std::vector<int64_t> chosen)
    : inputs(inputPorts.begin(), inputPorts.end()), resultIndices(std::move(chosen)) {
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
  if (std::ranges::none_of(ports, &tcc_port::batched))
    fixedBatch = hasBatchAxis ? ports[0].shape[0] : 1;
  else if (!hasBatchAxis || ports[0].shape[0] != 1)
    throw Error(std::string("the model's inputs and ") +
                (resultIndices == std::vector<int64_t>{0} ? "first output" : "outputs") +
                " are not one row per sample");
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
              formatShape(sampleShape(inputs[input])) + ", but the array is " + formatShape(given) +
              "; give one sample, or several along the first axis");
}

Batch SampleLayout::conform(const std::vector<Tensor> &given) const {
  if (given.size() != inputs.size())
    throw Error("the model takes " + countedNoun(inputs.size(), "input") + ", but got " +
                std::to_string(given.size()));
  const int64_t count = countSamples(given);
  Batch batch;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Extents sample = sampleShape(inputs[i]);
    checkType(i, given[i].dtype());
    if (!fitsShape(rowShape(given[i].shape()), sample))
      throw Error("input " + quote(inputs[i].name) + " takes samples of shape " +
                  formatShape(sample) + ", but each row of its tensor is " +
                  formatShape(rowShape(given[i].shape())));
    batch.push_back(reshaped(given[i].contiguous(dtypeOf(inputs[i])), shapeOfRows(count, sample)));
  }
  return batch;
}

std::vector<Tensor> SampleLayout::callInputs(const Batch &batch, int64_t first,
                                             int64_t count) const {
  std::vector<Tensor> tensors;
  for (const Tensor &whole : batch) {
    const Tensor rows = rowsOf(whole, first, count);
    if (!hasBatchAxis)
      tensors.push_back(reshaped(rows, rowShape(rows.shape())));
    else
      tensors.push_back(count < fixedBatch.value_or(0) ? filledUp(rows, *fixedBatch) : rows);
  }
  return tensors;
}

Tensor SampleLayout::callRows(const Tensor &output, int64_t count) const {
  return hasBatchAxis ? rowsOf(output, 0, count) : reshaped(output, shapeOfRows(1, output.shape()));
}

} // namespace tcc
