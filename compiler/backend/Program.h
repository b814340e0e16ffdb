#pragma once

#include "compiler/signature/Signature.h"
#include "runtime/core/Tables.h"

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace llvm {
class raw_ostream;
} // namespace llvm

namespace tcc {

/// Where a kernel's argument lives. The weights and the workspace start 64-byte aligned.
struct Address {
  /// `Buffer` is one of `Plan::buffers`. `Extents` holds an int64_t for each of the model's
  /// symbols.
  enum class Region { Weights, Workspace, Input, Output, Buffer, Extents, State, Seed };
  Region region;
  /// Which input, output or buffer.
  int64_t port = 0;
  Extent byteOffset;
};

/// A step starts when the one before it has finished, unless it `joins` that. See `TccStep`.
struct Step {
  TccStepKind kind;
  /// The name of a `TccKernel`, which is called once for each task in any order. Neighbouring tasks
  /// share data.
  std::string kernel;
  /// With run-time extents it may be zero or less, and the kernel is then not called.
  Extent tasks;
  std::vector<Address> reads;
  std::vector<Address> writes;
  /// Index into `Plan::layers`. A layer may take several consecutive steps.
  int64_t layer = 0;
  /// In a backward pass: the earlier steps of that pass whose results this one reads. The step runs
  /// if it writes a wanted gradient, or if a step that runs needs it.
  std::vector<int64_t> needs;
  std::string failure;
  int64_t target = 0;
  bool joins = false;
};

/// A unit of the per-layer profile.
struct Layer {
  std::string name;
  std::string op;
  std::string schedule;
  /// Operations of the direct algorithm, whichever one runs, at the typical extents.
  int64_t flops = 0;
};

/// A part of a workspace whose size depends on run-time extents. It starts where the last of those
/// `below` it ends, which all come before it in `Plan::buffers`, or else at zero.
struct WorkspaceBuffer {
  /// A multiple of 64.
  Extent bytes;
  std::vector<int64_t> below;
};

/// The steps that compute `batch` samples.
struct Plan {
  int64_t batch = 1;
  std::vector<Step> steps;
  std::vector<Layer> layers;
  int64_t workspaceBytes = 0;
  /// Private to each thread, and 64-byte aligned.
  int64_t scratchBytes = 0;
  /// With run-time extents, the two sizes above are the typical ones. The workspace is then what
  /// its buffers need, and the scratch memory the largest of these multiples of 64.
  std::vector<WorkspaceBuffer> buffers;
  std::vector<Extent> scratchSizes;
  /// Set for a plan that suits only some extents.
  std::optional<Claim> condition;
};

struct EntryPoint : EntrySignature {
  /// A call takes the first plan that suits its extents. With a run-time batch, it covers its
  /// samples with the largest that fit. The last has a batch of one, and no condition.
  std::vector<Plan> plans;
};

/// The memory that an instance keeps from call to call.
struct StateLayout {
  int64_t bytes = 0;
  std::vector<TccInitialState> initial;
  /// By the names of the entry points' lengths.
  std::map<std::string, int64_t> lengthOffsets;
};

/// What `--train` adds to a model.
struct Training : TrainingSignature {
  /// For each array: where its initial value lies among the weights, or -1.
  std::vector<int64_t> initialOffsets;
  /// Forward and then backward. `Address::Region::Input` stands for all of the arrays.
  Plan plan;
  int64_t forwardSteps = 0;
};

/// Everything about a compiled model apart from its kernels' code.
struct Program {
  std::vector<EntryPoint> entries;
  int64_t weightsBytes = 0;
  /// Writes the weights and frees them as it goes, so it can be called only once.
  std::function<void(llvm::raw_ostream &)> writeWeights;
  std::optional<Training> training;
  std::optional<StateLayout> state;
};

} // namespace tcc
