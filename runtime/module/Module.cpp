#include "runtime/module/Module.h"

#include "runtime/module/Pages.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace tcc {
namespace {

bool isBias(std::string_view name) {
  name.remove_prefix(name.rfind('.') + 1);
  return name.starts_with("bias") || name.ends_with("bias");
}

/// Separate sums let the loop be vectorized.
double sumOfSquares(const float *values, int64_t count) {
  constexpr int64_t lanes = 8;
  double sums[lanes] = {};
  int64_t i = 0;
  for (; i + lanes <= count; i += lanes)
    for (int64_t lane = 0; lane < lanes; ++lane)
      sums[lane] += double(values[i + lane]) * values[i + lane];
  for (; i < count; ++i)
    sums[0] += double(values[i]) * values[i];
  return std::accumulate(sums, sums + lanes, 0.0);
}

/// For an argument that must outlive only the call that it is given to.
const tcc_instance_options *addressOf(const tcc_instance_options &options) { return &options; }

} // namespace

uint64_t nextRandom(uint64_t &state) {
  uint64_t bits = state += 0x9e3779b97f4a7c15;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

Module::Module(ModelLibrary source, const tcc_instance_options *options)
    : library(std::move(source)), step(library, options), signature(*library.descriptor),
      weights(std::make_shared<ModuleWeights>(signature)),
      gradients(mapZeros(DType::F32, signature.flatSize)),
      training(signature.info.has_training_mode), scales(signature.parameters.size(), 1) {
  for (const Slot &parameter : signature.parameters) {
    viewOf(weights->flat, parameter).write(DType::F32, step.initialValue(parameter));
    trainable.push_back(parameter.hasCompanion());
  }
  for (size_t i = 0; i < signature.buffers.size(); ++i)
    weights->buffers[i].write(weights->buffers[i].dtype(), step.initialValue(signature.buffers[i]));
  cutIntoPieces();
}

Module::Module(const Module &original, bool shareWeights, bool shareGradients,
               const tcc_instance_options *options)
    : library(original.library),
      step(library, options ? options : addressOf({sizeof *options, original.step.threads()})),
      signature(original.signature),
      weights(shareWeights ? original.weights : std::make_shared<ModuleWeights>(signature)),
      gradients(shareGradients ? original.gradients : mapZeros(DType::F32, signature.flatSize)),
      training(original.training), trainable(original.trainable), scales(original.scales),
      randomState(original.randomState) {
  if (!shareWeights)
    weights->copyFrom(*original.weights);
  if (!shareGradients)
    gradients.write(DType::F32, original.gradients.data());
  cutIntoPieces();
}

void Module::cutIntoPieces() {
  constexpr int64_t taskSize = 1 << 15;
  int64_t inTask = taskSize;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    const Slot &parameter = signature.parameters[i];
    for (int64_t done = 0; done < parameter.size; done += taskSize) {
      if (inTask >= taskSize) {
        taskStarts.push_back(pieces.size());
        inTask = 0;
      }
      pieces.push_back({i, parameter.offset + done, std::min(taskSize, parameter.size - done)});
      inTask += pieces.back().size;
    }
  }
  taskStarts.push_back(pieces.size());
}

/// Done for each call, since a storage moves when it is shared with another process.
void Module::bindWeights() {
  float *flat = floatsOf(weights->flat);
  for (const Slot &parameter : signature.parameters)
    step.bind(parameter.array, flat + parameter.offset);
  for (size_t i = 0; i < signature.buffers.size(); ++i)
    if (!signature.buffers[i].hasCompanion())
      step.bind(signature.buffers[i].array, weights->buffers[i].data());
}

void Module::resizeArrays(const StepShapes &shapes) {
  auto resize = [&](const std::vector<Slot> &slots, const std::vector<Extents> &list) {
    for (size_t i = 0; i < slots.size(); ++i) {
      const int64_t bytes = byteCount(dtypeOf(slots[i].port), elementCount(list[i])) /
                            (slots[i].port.batched ? shapes.samples : 1);
      step.resize(slots[i].array, bytes);
      if (slots[i].hasCompanion())
        step.resize(slots[i].companion, bytes);
    }
  };
  resize(signature.inputs, shapes.inputs);
  resize(signature.outputs, shapes.outputs);
  std::ranges::copy(shapes.extents, reinterpret_cast<int64_t *>(step.own(signature.extentsArray)));
}

void Module::runForward(const tcc_training_settings &settings) {
  if (signature.settingsArray >= 0)
    std::memcpy(step.own(signature.settingsArray), &settings, sizeof settings);
  if (signature.scalesArray >= 0)
    step.own(signature.scalesArray);
  step.forward();
}

/// Compiled steps have one status for all their checks. A short batch is filled up with copies, so
/// counting those too changes its size and none of its values.
bool Module::takesWholeBatch(tcc_training_settings settings) {
  settings.samples = signature.info.batch;
  try {
    runForward(settings);
    return true;
  } catch (const Failure &) {
    return false;
  }
}

void Module::runBatch(const std::vector<Tensor> &inputs, int64_t first, int64_t samples) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    step.copyIn(signature.inputs[i].array, inputs[i], first, samples);
    step.padWithCopies(signature.inputs[i].array, samples);
  }
  for (const Slot &output : signature.outputs)
    step.own(output.array);
  bindWeights();
  // Backward must see a buffer as it was before forward changed it.
  for (size_t i = 0; i < signature.buffers.size(); ++i) {
    if (const Slot &buffer = signature.buffers[i]; buffer.hasCompanion()) {
      step.copyIn(buffer.array, weights->buffers[i], 0, 1);
      step.own(buffer.companion);
    }
  }
  const bool trains = training && signature.info.has_training_mode;
  uint64_t nextState = randomState;
  const tcc_training_settings settings = {samples, trains, int64_t(nextRandom(nextState))};
  try {
    runForward(settings);
  } catch (const Failure &failure) {
    if (failure.status == TCC_ERROR_INVALID_VALUE && trains && samples < signature.info.batch &&
        takesWholeBatch(settings))
      throw TooFewSamples(failure);
    throw;
  }
  if (!trains)
    return;
  randomState = nextState;
  for (size_t i = 0; i < signature.buffers.size(); ++i)
    if (signature.buffers[i].hasCompanion())
      step.copyOut(signature.buffers[i].companion, weights->buffers[i], 0, 1);
}

std::vector<Tensor> Module::forward(const std::vector<Tensor> &inputs) {
  const StepShapes shapes = signature.shapesFor(inputs);
  const int64_t samples = shapes.samples, batch = signature.info.batch;
  const bool allBatched = std::ranges::all_of(
      signature.outputs, [](const Slot &output) { return output.port.batched != 0; });
  if ((samples == 0 || samples > batch) &&
      (!allBatched || (training && signature.info.has_training_mode)))
    throw Error("the inputs hold " + countedNoun(samples, "sample") +
                ", but a training step takes 1 to " + std::to_string(batch) +
                (samples ? "; split them, or compile with a larger --batch-size" : ""));

  std::vector<Tensor> outputs;
  for (const Slot &output : signature.outputs)
    outputs.push_back(Tensor::uninitialized(dtypeOf(output.port), shapes.outputs[outputs.size()]));
  last.reset();
  if (signature.openModel && samples > 0)
    resizeArrays(shapes);
  const int64_t version = weights->version;
  for (int64_t first = 0; first < samples; first += batch) {
    const int64_t count = std::min(batch, samples - first);
    runBatch(inputs, first, count);
    for (size_t i = 0; i < outputs.size(); ++i)
      step.copyOut(signature.outputs[i].array, outputs[i], first, count);
  }
  last = {shapes, version};
  return outputs;
}

const StepShapes &Module::savedShapes() const {
  if (!last)
    throw Error("backward needs the state that forward saves; call forward first");
  if (last->samples == 0 || last->samples > signature.info.batch)
    throw Error("the last forward had " + countedNoun(last->samples, "sample") +
                ", but backward can follow only 1 to " + std::to_string(signature.info.batch) +
                "; split them, or compile with a larger --batch-size");
  if (last->weightsVersion != weights->version)
    throw Error("the weights have changed since the last forward; call forward again");
  return *last;
}

Module::OptionalTensors Module::backward(const OptionalTensors &outputGradients, bool toInputs,
                                         bool toParameters) {
  const StepShapes &shapes = savedShapes();
  const int64_t samples = shapes.samples;
  checkCount(signature.outputs, std::ssize(outputGradients), "output gradient");
  for (size_t i = 0; i < outputGradients.size(); ++i) {
    const Slot &output = signature.outputs[i];
    const std::optional<Tensor> &given = outputGradients[i];
    if (given && !output.hasCompanion())
      throw Error("output " + quote(output.port.name) + " is " + describePort(output.port) +
                  ", and so takes no gradient");
    if (given) {
      checkTensor("the gradient of output", output.port, shapes.outputs[i],
                  isFloat(given->dtype()) ? given->contiguous(dtypeOf(output.port)) : *given);
      step.copyIn(output.companion, *given, 0, samples);
    }
    if (output.hasCompanion())
      step.padWithZeros(output.companion, given ? samples : 0);
  }

  bindWeights();
  float *flat = floatsOf(gradients);
  std::vector<std::pair<int64_t, float>> scaleByArray;
  for (size_t i = 0; i < signature.parameters.size(); ++i) {
    if (const Slot &parameter = signature.parameters[i]; parameter.hasCompanion()) {
      step.bind(parameter.companion,
                toParameters && trainable[i] ? flat + parameter.offset : nullptr);
      scaleByArray.emplace_back(parameter.companion, scales[i]);
    }
  }
  std::ranges::sort(scaleByArray);
  for (size_t i = 0; i < scaleByArray.size() && signature.scalesArray >= 0; ++i)
    reinterpret_cast<float *>(step.own(signature.scalesArray))[i] = scaleByArray[i].second;
  for (const Slot &input : signature.inputs)
    if (input.hasCompanion())
      step.bind(input.companion, toInputs ? step.own(input.companion) : nullptr);

  step.backward();
  OptionalTensors results(signature.inputs.size());
  for (size_t i = 0; i < results.size() && toInputs; ++i) {
    if (const Slot &input = signature.inputs[i]; input.hasCompanion()) {
      results[i] = Tensor::uninitialized(dtypeOf(input.port), shapes.inputs[i]);
      step.copyOut(input.companion, *results[i], 0, samples);
    }
  }
  return results;
}

void Module::clearState() {
  last.reset();
  step.releaseMemory();
}

Tensor Module::gradient(std::string_view parameter) const {
  const int64_t index = findSlot(signature.parameters, parameter);
  if (index < 0)
    throw Failure(TCC_ERROR_NOT_FOUND, "the module has no parameter " + quote(parameter));
  return viewOf(gradients, signature.parameters[index]);
}

void Module::zeroGradients() {
  float *flat = floatsOf(gradients);
  forEachPiece([&](const Piece &piece) {
    // The gradients that were left out when compiling need never take memory.
    if (signature.parameters[piece.parameter].hasCompanion())
      std::fill_n(flat + piece.offset, piece.size, 0.0f);
  });
}

void Module::scaleGradients(float factor) {
  float *flat = floatsOf(gradients);
  forEachPiece([&](const Piece &piece) {
    if (trainable[piece.parameter])
      for (float &value : std::span(flat + piece.offset, piece.size))
        value *= factor;
  });
}

double Module::gradientNorm() {
  const float *flat = floatsOf(gradients);
  std::vector<double> sums(pieces.size());
  forEachPiece([&](const Piece &piece) {
    if (trainable[piece.parameter])
      sums[&piece - pieces.data()] = sumOfSquares(flat + piece.offset, piece.size);
  });
  return std::sqrt(std::accumulate(sums.begin(), sums.end(), 0.0));
}

double Module::clipGradients(double maxNorm) {
  if (!(maxNorm >= 0))
    throw Error("the largest norm must be 0 or more, not " + formatNumber(maxNorm));
  const double norm = gradientNorm();
  if (const float factor = maxNorm / (norm + 1e-6); factor < 1)
    scaleGradients(factor);
  return norm;
}

void Module::freeze(const std::string &pattern) {
  for (size_t i : signature.matchParameters(pattern))
    trainable[i] = false;
}

void Module::unfreeze(const std::string &pattern) {
  bool any = false;
  for (size_t i : signature.matchParameters(pattern)) {
    trainable[i] = signature.parameters[i].hasCompanion();
    any |= trainable[i];
  }
  if (!any)
    throw Failure(TCC_ERROR_UNSUPPORTED,
                  quote(pattern) + " has no gradient: it is unused, or was frozen when compiling; "
                                   "compile the model again without that --freeze");
}

void Module::setGradientScales(const std::string &pattern, float weightScale, float biasScale) {
  if (!std::isfinite(weightScale) || !std::isfinite(biasScale))
    throw Error("a gradient scale must be finite");
  for (size_t i : signature.matchParameters(pattern))
    scales[i] = isBias(signature.parameters[i].port.name) ? biasScale : weightScale;
}

} // namespace tcc
