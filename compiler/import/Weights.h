#pragma once

#include "compiler/import/Options.h"
#include "dialect/HostTensor.h"

#include <functional>

namespace tcc {

struct TensorEntry;

/// What training makes of a weight.
enum class WeightKind { Constant, Buffer, Parameter, FrozenParameter };

/// A tensor that a model's file holds under a name.
struct DeclaredWeight {
  std::string name;
  DType dtype;
  Shape shape;
  /// Called at most once, and only if the weight is used and not replaced. May be strided.
  std::function<HostTensor()> load;
  /// Whether a checkpoint must have it. Constants and non-persistent buffers need not be there.
  bool required = true;
  /// Equal and not empty for weights that are one tensor under several names.
  std::string identity;
  WeightKind kind = WeightKind::Constant;

  static DeclaredWeight of(const TensorEntry &entry, std::string name, bool required = true);
};

/// The elements of a tensor in a PyTorch file, not copied.
HostTensor loadHostTensor(const TensorEntry &entry);

/// Makes `weights` load from the checkpoint of `--weights`. Returns a warning, or nothing.
std::string replaceWeights(std::vector<DeclaredWeight> &weights, const ImportOptions &options);

} // namespace tcc
