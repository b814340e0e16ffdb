#include "runtime/training/TrainingObjective.h"

#include "runtime/training/Predictor.h"
#include "runtime/training/Probabilities.h"

#include <algorithm>

namespace tcc {
namespace {

/// Whether the output stays from 0 to 1 whatever the weights are, as after a sigmoid.
bool givesProbabilities(Module &module, const Predictor &predictor, const Batch &sample) {
  // An untrained model's logits may well lie from 0 to 1, but not with extreme last weights.
  constexpr size_t lastParameters = 4;
  auto isBounded = [&] { return holdsProbabilities(predictor.run(sample)[0]); };
  bool bounded = isBounded();
  const std::span<const Slot> parameters = module.signature.parameters;
  for (const Slot &slot : parameters.last(std::min(lastParameters, parameters.size()))) {
    const Tensor parameter = viewOf(module.weights->flat, slot),
                 kept = parameter.castTo(DType::F32);
    try {
      for (float extreme : {-100, 100}) {
        std::fill_n(floatsOf(parameter), slot.size, extreme);
        bounded = bounded && isBounded();
      }
    } catch (...) {
      parameter.write(DType::F32, kept.data());
      throw;
    }
    parameter.write(DType::F32, kept.data());
  }
  return bounded;
}

} // namespace

Objective chooseTrainingObjective(Module &module, const Dataset &data,
                                  const LabelOptions &options) {
  if (data.size() == 0)
    throw Error("there are no samples to train on");
  const Predictor predictor = Predictor::of(module, layoutOf(module));
  const SampleLayout &layout = predictor.layout;
  Objective objective(layout.hasOpenResult()
                          ? rowShape(predictor.run(data.read(consecutive(0, 1)))[0].shape())
                          : layout.resultShape(),
                      data.labels, options);
  if (objective.mayTakeLogits() &&
      !givesProbabilities(module, predictor, data.read(consecutive(0, 1))))
    objective.loss = LossKind::BceWithLogits;
  return objective;
}

} // namespace tcc
