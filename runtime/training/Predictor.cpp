#include "runtime/training/Predictor.h"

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
          [&model](const std::vector<Tensor> &inputs) { return model.run(inputs); }};
}

Predictor Predictor::of(Module &module, SampleLayout layout) {
  return {std::move(layout), [&module](const std::vector<Tensor> &inputs) {
            const EvaluationMode mode(module);
            return module.forward(inputs);
          }};
}

Batch Predictor::run(const Batch &batch) const {
  const int64_t total = batch[0].shape()[0], callSize = layout.fixedBatch.value_or(total);
  auto runCall = [&](int64_t first) {
    const int64_t count = std::min(callSize, total - first);
    const std::vector<Tensor> outputs = call(layout.callInputs(batch, first, count));
    Batch rows;
    for (int64_t index : layout.resultIndices)
      rows.push_back(layout.callRows(outputs[index], count));
    return rows;
  };
  if (total > 0 && total <= callSize)
    return runCall(0);

  Batch results = layout.newBatch(layout.results, total);
  for (int64_t first = 0; first < total; first += callSize) {
    const Batch rows = runCall(first);
    for (size_t i = 0; i < rows.size(); ++i)
      std::copy_n(rows[i].data(), rows[i].byteSize(),
                  results[i].data() + first * (results[i].byteSize() / total));
  }
  return results;
}

SampleLayout layoutOf(const Module &module, std::vector<int64_t> chosen) {
  return {portsOf(module.signature.inputs), portsOf(module.signature.outputs), std::move(chosen)};
}

} // namespace tcc
