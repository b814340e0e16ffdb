#pragma once

#include "runtime/model/Model.h"
#include "runtime/training/Rows.h"

namespace tcc {

/// The samples in a call of a model with a run-time batch, where nobody says.
constexpr int64_t defaultPredictionBatch = 16;

/// How a model's arrays divide into samples. It is all that reads shapes from the model's ports:
/// everything else takes them from here, or from the tensors of a batch.
class SampleLayout {
public:
  /// `chosen` are the indices of the outputs that count as results. Throws `Error` if the inputs
  /// and those are not one row per sample.
  SampleLayout(std::span<const tcc_port> inputs, std::span<const tcc_port> outputs,
               std::vector<int64_t> chosen = {0}, std::optional<ModelCalls> model = std::nullopt);
  explicit SampleLayout(const ModelCalls &model, std::vector<int64_t> chosen = {0})
      : SampleLayout(model.inputs(), model.outputs(), std::move(chosen), model) {}

  /// With run-time extents, these two are the typical shapes.
  Extents sampleShape(const tcc_port &port) const {
    return {port.shape + hasBatchAxis, port.shape + port.rank};
  }
  /// The shape of a sample's part of the first result.
  Extents resultShape() const { return sampleShape(results[0]); }

  /// Whether a dimension of a sample may have other sizes, and whether the first result's may.
  bool isOpen(size_t input, size_t dimension) const;
  bool hasOpenResult() const;

  /// The shape of the sample that an array of shape `given` holds, if it holds one for this input.
  std::optional<Extents> fitSample(size_t input, const Extents &given) const;
  std::string describeSample(size_t input) const;
  std::string describeInput(size_t input) const {
    return model ? model->describeInput(input) : describePort(inputs[input]);
  }

  /// Room for `count` samples of these ports.
  Batch newBatch(std::span<const tcc_port> ports, int64_t count) const;

  /// Throws unless elements of this type may be converted for an input.
  void checkType(size_t input, DType given) const;
  [[noreturn]] void rejectShape(size_t input, const Extents &given) const;

  /// Throws if the model refuses samples of these shapes, one for each input.
  void checkExtents(const std::vector<Extents> &samples) const;

  /// A caller's tensors, with a row for each sample, in the inputs' types and shapes.
  Batch conform(const std::vector<Tensor> &given) const;

  /// The samples in the next call, when `count` rows of `batch` are left. If it is more than that,
  /// the model takes no smaller call, and `callInputs` fills it up.
  int64_t callSize(const Batch &batch, int64_t count) const;

  /// What one call of the model takes for `count` rows, from `first` on.
  std::vector<Tensor> callInputs(const Batch &batch, int64_t first, int64_t count) const;
  std::vector<Tensor> callInputs(const Batch &batch) const {
    return callInputs(batch, 0, batch[0].shape()[0]);
  }

  /// The rows of an output of that call.
  Tensor callRows(const Tensor &output, int64_t count) const;

  std::vector<tcc_port> inputs, results;
  std::vector<int64_t> resultIndices;
  /// Whether the first extent of every array counts samples. If not, a call is one sample.
  bool hasBatchAxis;
  /// The samples in each call of the model, unless it has a run-time batch.
  std::optional<int64_t> fixedBatch;
  /// Bounds the workspace of an open model, which grows with the batch.
  int64_t mostOpenSamples = defaultPredictionBatch;

private:
  bool isOpenModel() const { return model && model->isOpen(); }
  void findOpenBatchAxis();
  std::span<const tcc_dimension> sampleDimensions(size_t input) const;

  /// Absent for a trainable module, unless it is open.
  std::optional<ModelCalls> model;
};

} // namespace tcc
