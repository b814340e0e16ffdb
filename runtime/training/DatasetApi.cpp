#include "runtime/support/Text.h"
#include "runtime/training/Handles.h"

#include <algorithm>

using namespace tcc;
using namespace tcc::capi;

namespace {

Tensor gatherRows(const Tensor &rows, std::span<const int64_t> samples) {
  const Extents row = rowShape(rows.shape());
  const int64_t size = elementCount(row), bytes = byteCount(rows.dtype(), size);
  Tensor gathered = Tensor::uninitialized(rows.dtype(), shapeOfRows(std::ssize(samples), row));
  for (int64_t i = 0; i < std::ssize(samples); ++i)
    rows.read(samples[i] * size, size, rows.dtype(), gathered.data() + i * bytes);
  return gathered;
}

std::vector<Tensor> askReader(tcc_sample_reader read, void *context,
                              std::span<const int64_t> samples, size_t inputCount) {
  std::vector<tcc_tensor *> given(inputCount);
  std::vector<std::unique_ptr<tcc_tensor, void (*)(tcc_tensor *)>> owners;
  owners.reserve(inputCount);
  const tcc_sample_request request = {context, std::ssize(samples), samples.data(),
                                      std::ssize(given), given.data()};
  const tcc_status status = read(&request);
  for (tcc_tensor *tensor : given)
    owners.emplace_back(tensor, tcc_tensor_release);
  if (status != TCC_OK)
    throw Failure(status, "the reader of the samples failed");
  if (std::ranges::count(given, nullptr))
    throw Error("the reader must give a tensor for each of " + countedNoun(inputCount, "input"));
  std::vector<Tensor> tensors = unwrapAll(given.data(), std::ssize(given), "inputs");
  if (const int64_t count = countSamples(tensors); count != std::ssize(samples))
    throw Error("the reader was asked for " + countedNoun(samples.size(), "sample") +
                ", but gave " + std::to_string(count));
  return tensors;
}

} // namespace

std::vector<Tensor> capi::unwrapAll(tcc_tensor *const *tensors, int64_t count, const char *name) {
  std::vector<Tensor> all;
  for (int64_t i = 0; i < count; ++i)
    all.push_back(unwrap(required(tensors, name)[i]));
  return all;
}

Labels capi::labelsOf(const tcc_tensor *labels, std::optional<int64_t> samples) {
  const Tensor &tensor = unwrap(required(labels, "labels"));
  if (tensor.shape().empty())
    throw Error("the labels need a row for each sample, but are a scalar");
  const int64_t count = tensor.shape()[0];
  if (count != samples.value_or(count))
    throw Error("there are " + std::to_string(count) + " labels for " + std::to_string(*samples) +
                " samples");
  return {"", TensorEntry::of("labels", tensor), count};
}

Dataset tcc_dataset::forLayout(const SampleLayout &layout) const {
  auto readConforming = [this, layout](std::span<const int64_t> samples) {
    return layout.conform(read(samples, layout.inputs.size()));
  };
  return {"", readConforming, labels};
}

tcc_status tcc_dataset_from_tensors(tcc_tensor *const *inputs, int64_t inputCount,
                                    const tcc_tensor *labels, tcc_dataset **out) {
  return create(out, [&] {
    const std::vector<Tensor> tensors = unwrapAll(inputs, inputCount, "inputs");
    auto read = [tensors](std::span<const int64_t> samples, size_t) {
      std::vector<Tensor> batch;
      for (const Tensor &rows : tensors)
        batch.push_back(gatherRows(rows, samples));
      return batch;
    };
    return new tcc_dataset{read, labelsOf(labels, countSamples(tensors))};
  });
}

tcc_status tcc_dataset_from_reader(tcc_sample_reader read, void *context, const tcc_tensor *labels,
                                   tcc_dataset **out) {
  return create(out, [&] {
    return new tcc_dataset{std::bind_front(askReader, required(read, "read"), context),
                           labelsOf(labels)};
  });
}

void tcc_dataset_close(tcc_dataset *dataset) { delete dataset; }
