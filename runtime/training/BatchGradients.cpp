#include "runtime/training/BatchGradients.h"

namespace tcc {
namespace {

int64_t divideRoundingUp(int64_t a, int64_t b) { return (a + b - 1) / b; }

} // namespace

int64_t trainingCallSize(const Module &module) {
  return layoutOf(module).fixedBatch.value_or(module.signature.info.batch);
}

BatchGradients::BatchGradients(Module &module, const Dataset &data, const Objective &objective)
    : layout(layoutOf(module)), callSize(trainingCallSize(module)), read(data.read), module(module),
      objective(objective) {}

int64_t BatchGradients::compute(std::span<const int64_t> samples, Of reduction, Scores &scores,
                                const LeaveOut &leaveOut) {
  const int64_t count = std::ssize(samples);
  if (leaveOut || count <= callSize || count % callSize == 0)
    return runParts(samples, /*evenly=*/false, reduction, scores, leaveOut);
  if (count != refusedSize) {
    const Scores scoresBefore = scores;
    const uint64_t seed = module.currentSeed();
    std::vector<Tensor> buffers;
    for (const Tensor &buffer : module.weights->buffers)
      buffers.push_back(buffer.castTo(buffer.dtype()));
    try {
      return runParts(samples, /*evenly=*/false, reduction, scores, nullptr);
    } catch (const TooFewSamples &) {
      refusedSize = count;
      scores = scoresBefore;
      module.seed(seed);
      for (size_t i = 0; i < buffers.size(); ++i)
        module.weights->buffers[i].write(buffers[i].dtype(), buffers[i].data());
    }
  }
  return runParts(samples, /*evenly=*/true, reduction, scores, nullptr);
}

int64_t BatchGradients::runParts(std::span<const int64_t> samples, bool evenly, Of reduction,
                                 Scores &scores, const LeaveOut &leaveOut) {
  module.zeroGradients();
  const int64_t parts = divideRoundingUp(std::ssize(samples), callSize);
  int64_t terms = 0;
  for (int64_t left = parts; left > 0; --left) {
    const auto part =
        partOf(samples, 0, evenly ? divideRoundingUp(std::ssize(samples), left) : callSize);
    samples = samples.subspan(part.size());
    try {
      terms += addPart(part, parts > 1 ? Of::Sum : reduction, scores);
    } catch (const TooFewSamples &refusal) {
      if (!leaveOut)
        throw;
      leaveOut(std::ssize(part), refusal);
    }
  }
  if (parts > 1 && reduction == Of::Mean && terms > 0)
    module.scaleGradients(1.0 / terms);
  return terms;
}

int64_t BatchGradients::addPart(std::span<const int64_t> samples, Of reduction, Scores &scores) {
  const std::vector<Tensor> outputs = module.forward(layout.callInputs(read(samples)));
  const Loss loss = objective.add(outputs[0], samples, scores);
  if (reduction == Of::Sum)
    for (float &value : std::span(floatsOf(loss.gradient), loss.gradient.size()))
      value *= loss.count;
  Module::OptionalTensors gradients(outputs.size());
  gradients[0] = reshaped(loss.gradient, outputs[0].shape());
  module.backward(gradients, /*toInputs=*/false, /*toParameters=*/true);
  return loss.count;
}

} // namespace tcc
