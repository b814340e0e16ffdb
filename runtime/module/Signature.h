#pragma once

#include "runtime/model/Model.h"

namespace tcc {

/// An input, output, parameter or buffer, and where the training step takes it.
struct Slot {
  tcc_port port;
  /// The port's name, and then any others that the same tensor has.
  std::vector<std::string> names;
  int64_t array = -1;
  /// The array of its gradient or, for a buffer, of its next value; -1 if there is none.
  int64_t companion = -1;
  /// For a parameter, its place in the flat vectors.
  int64_t offset = 0;
  int64_t size = 0;

  bool hasCompanion() const { return companion >= 0; }
};

/// Of the samples that a caller gives. The extents are those of a whole batch, and none unless the
/// step is open.
struct StepShapes : CallShapes {
  int64_t samples = 1;
};

/// The arrays of a training step, sorted by their roles.
struct ModuleSignature {
  explicit ModuleSignature(const tcc_model_descriptor &descriptor);

  /// Checks the tensors against the inputs and each other.
  StepShapes shapesFor(const std::vector<Tensor> &tensors) const;

  /// The indices of the parameters that a name, a layer's name or a glob matches. Throws for none.
  std::vector<size_t> matchParameters(const std::string &pattern) const;

  const tcc_training_info &info;
  std::vector<Slot> inputs, outputs, parameters, buffers;
  int64_t scalesArray = -1;
  int64_t settingsArray = -1;
  int64_t extentsArray = -1;
  int64_t flatSize = 0;
  /// Set if the step has run-time extents other than its batch.
  std::optional<ModelCalls> openModel;
};

std::vector<tcc_port> portsOf(const std::vector<Slot> &slots);

/// The index of the slot that has this name, or -1.
int64_t findSlot(const std::vector<Slot> &slots, std::string_view name);

/// Throws unless `tensor`, which the message calls `role`, has the type of `port` and this shape.
void checkTensor(const std::string &role, const tcc_port &port, const Extents &shape,
                 const Tensor &tensor);

/// Throws unless there is one of `role` for each slot.
void checkCount(const std::vector<Slot> &slots, int64_t given, const std::string &role);

} // namespace tcc
