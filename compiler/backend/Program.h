#pragma once

#include "runtime/support/DType.h"

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace tcc {

/// One input or output of a model: a dense row-major array.
struct Port {
  std::string name;
  DType dtype;
  /// With `batched`, the first extent is that of one sample.
  std::vector<int64_t> shape;
  bool batched = false;
};

/// Where a kernel's argument lives. The weights and the workspace start 64-byte aligned.
struct Address {
  enum class Region { Weights, Workspace, Input, Output };
  Region region;
  /// Which input or output.
  int64_t port = 0;
  int64_t byteOffset = 0;
};

/// One parallel loop, or one check. A step starts when the previous one has finished.
struct Step {
  /// A function `void(void *const *arguments, int64_t task, void *scratch)`, called once for each
  /// task in any order. Neighbouring tasks share data. Empty for a check.
  std::string kernel;
  int64_t tasks = 0;
  std::vector<Address> arguments;
  /// A check stops the run with this message unless the byte at its one argument is zero.
  std::string failure;
  /// Index into `Plan::layers`. A layer may take several consecutive steps.
  int64_t layer = 0;
  /// In a backward pass: the earlier steps of that pass whose results this one reads. The step
  /// writes its last argument, and runs if that is a wanted gradient or a step that runs needs it.
  std::vector<int64_t> needs;
};

/// A unit of the per-layer profile.
struct Layer {
  std::string name;
  std::string op;
  std::string schedule;
  /// Operations of the direct algorithm, whichever one runs.
  int64_t flops = 0;
};

/// The steps that compute `batch` samples.
struct Plan {
  int64_t batch = 1;
  std::vector<Step> steps;
  std::vector<Layer> layers;
  int64_t workspaceBytes = 0;
  /// Private to each thread, and 64-byte aligned.
  int64_t scratchBytes = 0;
};

/// A `tcc_training_array`.
struct TrainingArray {
  Port port;
  int64_t role;
  int64_t source = -1;
  /// For a parameter or buffer: where its initial value lies among the weights.
  int64_t initialOffset = -1;
};

/// What `--train` adds to a model.
struct Training {
  bool hasTrainingMode = false;
  std::vector<TrainingArray> arrays;
  /// Forward and then backward. `Address::Region::Input` stands for all of the arrays.
  Plan plan;
  int64_t forwardSteps = 0;
};

/// Everything about a compiled model apart from its kernels' code.
struct Program {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  /// One plan, or with a run-time batch several, largest first and ending with a batch of one:
  /// a call covers its samples with the largest plans that fit.
  std::vector<Plan> plans;
  int64_t weightsBytes = 0;
  /// Writes the weights and frees them as it goes, so it can be called only once.
  std::function<void(llvm::raw_ostream &)> writeWeights;
  std::optional<Training> training;
};

} // namespace tcc
