#pragma once

#include "runtime/storage/Tensor.h"
#include "tcc/model.h"

#include <optional>
#include <span>

namespace tcc {

Extents shapeOf(const tcc_port &port, int64_t batch = 1);
inline DType dtypeOf(const tcc_port &port) { return static_cast<DType>(port.dtype); }

/// "f32 Nx3x224x224".
std::string describePort(const tcc_port &port);

/// "Nx3xHxW".
std::string formatDimensions(std::span<const tcc_dimension> dimensions);

struct CallShapes {
  /// The run-time extents of an open model. Any other has its batch here, which may have to be 1.
  Extents extents;
  std::vector<Extents> inputs, outputs;
};

/// Works out the shapes of the calls of an entry point, and makes them, whether its shapes are
/// fixed, have a run-time batch or are open. Failures throw `Error`.
class ModelCalls {
public:
  explicit ModelCalls(const tcc_model_descriptor &descriptor);

  /// A model of release 1 has one entry point, which is called "run".
  std::string entryName() const;
  std::vector<ModelCalls> entries() const;
  ModelCalls entry(const std::string &name) const;

  /// Null unless the model keeps state. The two functions do nothing then.
  const tcc_state_descriptor *state() const;
  void reset(tcc_instance *instance) const;
  void copyState(tcc_instance *to, tcc_instance *from) const;
  bool shapesFollowState() const { return state() && state()->shapes_calls; }

  const tcc_model_info &info() const { return *descriptor->info; }
  std::span<const tcc_port> inputs() const { return {info().inputs, size_t(info().input_count)}; }
  std::span<const tcc_port> outputs() const {
    return {info().outputs, size_t(info().output_count)};
  }

  /// Null for fixed shapes, and for a batch that the model does not check.
  const tcc_extents_info *extentsInfo() const { return part ? part->info : nullptr; }
  std::span<const tcc_extent> extents() const;
  /// Those that the schedules were chosen for, or a batch of one if the model takes that.
  Extents typicalExtents() const;
  /// Whether it has run-time extents other than a batch of independent samples.
  bool isOpen() const { return part && !info().has_runtime_batch; }

  /// Empty unless the model is open.
  std::span<const tcc_dimension> inputDimensions(size_t index) const;
  std::span<const tcc_dimension> outputDimensions(size_t index) const;

  /// "f32 Nx3xHxW".
  std::string describeInput(size_t index) const;
  /// "H = 3, W = 5", for an open model.
  std::string describeExtents(const Extents &values) const;

  /// Throws unless the input at `index` has this type, this rank and these fixed extents.
  void checkInput(size_t index, DType dtype, const Extents &shape) const;

  /// The extents that inputs of these shapes stand for, if they agree. The model may refuse them.
  Extents extentsOf(const std::vector<Extents> &shapes) const;
  bool accepts(const Extents &values) const;

  /// Here and in `shapesFor`, the instance may be null.
  CallShapes shapesAt(Extents values, tcc_instance *instance) const;
  /// These check the inputs against the model and each other.
  CallShapes shapesFor(const std::vector<Extents> &shapes, tcc_instance *instance) const;
  CallShapes shapesFor(const std::vector<Tensor> &tensors, tcc_instance *instance) const;

  /// Whether the output's size depends on the data. Its array is then a `tcc_result`.
  bool isHeld(size_t index) const;
  /// An array for the output, as the model takes it.
  Tensor newOutput(size_t index, const CallShapes &call) const;
  [[noreturn]] void rejectAsTooLarge(const tcc_port &port, const CallShapes &call) const;

  std::vector<Tensor> run(tcc_instance *instance, const std::vector<Tensor> &tensors) const;
  /// Fills the results, or replaces those that `isHeld`.
  void run(tcc_instance *instance, const std::vector<Tensor> &tensors,
           std::vector<Tensor> &results) const;
  /// The same from the initial state, so that no sample depends on those before it.
  std::vector<Tensor> runAfresh(tcc_instance *instance, const std::vector<Tensor> &tensors) const;
  /// Runs on dense arrays that the caller has checked.
  void run(tcc_instance *instance, std::span<const int64_t> values, const void *const *inputArrays,
           void *const *outputArrays) const;

  const tcc_model_descriptor *descriptor;

private:
  bool hasEntries() const;
  int64_t batchOf(const std::vector<Extents> &shapes) const;
  void check(tcc_status status, const tcc_instance *instance) const;

  const tcc_extents_descriptor *part;
};

} // namespace tcc
