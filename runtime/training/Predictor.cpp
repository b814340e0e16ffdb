#include "runtime/training/Predictor.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <utility>

namespace tcc {
namespace {

class EvaluationMode {
public:
  explicit EvaluationMode(Module &module)
      : module(module), wasTraining(std::exchange(module.training, false)) {}
  EvaluationMode(const EvaluationMode &) = delete;
  EvaluationMode &operator=(const EvaluationMode &) = delete;
  ~EvaluationMode() { module.training = wasTraining; }

private:
  Module &module;
  bool wasTraining;
};

} // namespace

Predictor Predictor::of(Model &model, SampleLayout layout) {
  return {std::move(layout),
          [&model](const std::vector<Tensor> &inputs) { return model.runAfresh(inputs); }};
}

Predictor Predictor::of(Module &module, SampleLayout layout) {
  return {std::move(layout), [&module](const std::vector<Tensor> &inputs) {
            const EvaluationMode mode(module);
            return module.forward(inputs);
          }};
}

Batch Predictor::run(const Batch &batch) const {
  const int64_t total = batch[0].shape()[0];
  Batch results = layout.newBatch(layout.results, 0);
  for (int64_t first = 0, count = 0; first < total; first += count) {
    count = std::min(layout.callSize(batch, total - first), total - first);
    const std::vector<Tensor> outputs = call(layout.callInputs(batch, first, count));
    for (size_t i = 0; i < results.size(); ++i) {
      const Tensor rows = layout.callRows(outputs[layout.resultIndices[i]], count);
      const Extents shape = shapeOfRows(total, rowShape(rows.shape()));
      if (first == 0)
        results[i] = count == total ? rows : Tensor::uninitialized(rows.dtype(), shape);
      if (results[i].shape() != shape)
        throw Error("the shape of a sample's part of output " + quote(layout.results[i].name) +
                    " depends on the batch, so the model does not give one row per sample");
      if (count < total)
        std::copy_n(rows.data(), rows.byteSize(),
                    results[i].data() + first * (results[i].byteSize() / total));
    }
  }
  return results;
}

SampleLayout layoutOf(const Module &module, std::vector<int64_t> chosen) {
  const ModuleSignature &signature = module.signature;
  SampleLayout layout(portsOf(signature.inputs), portsOf(signature.outputs), std::move(chosen),
                      signature.openModel);
  layout.mostOpenSamples = signature.info.batch;
  return layout;
}

} // namespace tcc
