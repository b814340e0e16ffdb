#pragma once

#include "runtime/module/Step.h"
#include "runtime/module/Weights.h"
#include "runtime/support/Failure.h"

#include <optional>

namespace tcc {

/// A training batch was refused for its size and not for its values, as batch norm may do.
class TooFewSamples : public Failure {
public:
  explicit TooFewSamples(const Failure &refusal) : Failure(refusal) {}
};

/// A trainable model; tcc/module.h says what each part does. Failures throw `Error`.
class Module {
public:
  using OptionalTensors = std::vector<std::optional<Tensor>>;

  /// A run of elements in the flat vectors, within one parameter.
  struct Piece {
    size_t parameter;
    int64_t offset;
    int64_t size;
  };

  Module(ModelLibrary library, const tcc_instance_options *options);

  /// A clone.
  Module(const Module &original, bool shareWeights, bool shareGradients,
         const tcc_instance_options *options);

  void seed(uint64_t value) { randomState = value; }
  uint64_t currentSeed() const { return randomState; }

  std::vector<Tensor> forward(const std::vector<Tensor> &inputs);

  /// Returns an entry for each input, which is empty unless its gradient exists and is wanted.
  OptionalTensors backward(const OptionalTensors &outputGradients, bool toInputs,
                           bool toParameters);

  /// Those of the forward that backward would follow. Throws if it cannot.
  const StepShapes &savedShapes() const;
  void clearState();

  Tensor gradient(std::string_view parameter) const;
  void zeroGradients();
  void scaleGradients(float factor);
  double gradientNorm();
  /// Returns the norm before clipping.
  double clipGradients(double maxNorm);

  void freeze(const std::string &pattern);
  void unfreeze(const std::string &pattern);
  bool isTrainable(size_t parameter) const { return trainable[parameter]; }
  void setGradientScales(const std::string &pattern, float weightScale, float biasScale);

  /// Calls `body(piece)`, which must not throw, for the whole flat vector, on all threads.
  void forEachPiece(const auto &body) {
    step.workers.forEach(std::ssize(taskStarts) - 1, [&](int32_t task) {
      for (size_t i = taskStarts[task]; i < taskStarts[task + 1]; ++i)
        body(pieces[i]);
    });
  }

  const tcc_layer_counters *profile() const { return step.profile(); }
  void resetProfile() { step.resetProfile(); }

private:
  /// Declared first, so that the code is unloaded last.
  ModelLibrary library;
  CompiledStep step;

public:
  const ModuleSignature signature;
  const std::shared_ptr<ModuleWeights> weights;
  const Tensor gradients;
  bool training;

private:
  void cutIntoPieces();
  void bindWeights();
  void resizeArrays(const StepShapes &shapes);
  void runBatch(const std::vector<Tensor> &inputs, int64_t first, int64_t samples);
  void runForward(const tcc_training_settings &settings);
  bool takesWholeBatch(tcc_training_settings settings);

  /// For each parameter.
  std::vector<bool> trainable;
  std::vector<float> scales;
  uint64_t randomState = 0;

  std::vector<Piece> pieces;
  std::vector<size_t> taskStarts;

  struct Forward : StepShapes {
    int64_t weightsVersion;
  };
  std::optional<Forward> last;
};

/// SplitMix64: advances `state`, and returns 64 random bits.
uint64_t nextRandom(uint64_t &state);

} // namespace tcc
