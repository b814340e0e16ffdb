#include "runtime/training/Evaluation.h"

#include "runtime/training/Probabilities.h"

namespace tcc {

Extents resultShapeOn(const Predictor &predictor, const Dataset &data) {
  if (!predictor.layout.hasOpenResult() || data.size() == 0)
    return predictor.layout.resultShape();
  return inSource(data.source,
                  [&] { return rowShape(predictor.run(data.read(consecutive(0, 1)))[0].shape()); });
}

void Evaluation::add(const Tensor &output, std::span<const int64_t> samples) {
  // Binary cross-entropy takes the outputs for probabilities until one of them is none.
  if (objective.mayTakeLogits()) {
    Objective onLogits = objective;
    onLogits.loss = LossKind::BceWithLogits;
    if (holdsProbabilities(output)) {
      onLogits.add(output, samples, scoresAsLogits);
    } else {
      objective = std::move(onLogits);
      scores = scoresAsLogits;
    }
  }
  objective.add(output, samples, scores);
}

void Evaluation::addAll(const Predictor &predictor, const Dataset &data, int64_t batchSize,
                        const std::function<void(int64_t)> &advanced) {
  for (int64_t done = 0; done < data.size();) {
    const std::vector<int64_t> samples = consecutive(done, std::min(batchSize, data.size() - done));
    add(inSource(data.source, [&] { return predictor.run(data.read(samples))[0]; }), samples);
    done += std::ssize(samples);
    if (advanced)
      advanced(done);
  }
}

} // namespace tcc
