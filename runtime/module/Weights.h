#pragma once

#include "runtime/io/TensorFile.h"
#include "runtime/module/Signature.h"

#include <atomic>

namespace tcc {

/// The parameters and buffers of a module, or of several that share them.
class ModuleWeights {
public:
  /// All are zero at first.
  explicit ModuleWeights(const ModuleSignature &signature);

  void copyFrom(const ModuleWeights &other);

  /// A view of a parameter or buffer. Throws if there is none.
  Tensor get(std::string_view name) const;
  void set(std::string_view name, const Tensor &value);

  /// Views of everything, under each of its names.
  std::vector<TensorEntry> stateDict() const;

  /// Changes nothing if it throws. Returns what was passed over, for the user.
  std::string load(const TensorFile &checkpoint, const std::string &key, bool allowPartial);
  void save(const std::string &path) const;

  /// Every parameter, in one vector.
  Tensor flat;
  std::vector<Tensor> buffers;
  /// Counts changes, so that backward can tell whether its forward is out of date.
  std::atomic<int64_t> version = 0;

private:
  /// Calls `visit(slot, tensor, isParameter)` for the parameters and then the buffers.
  void forEach(const auto &visit) const;

  ModuleSignature signature;
};

/// A parameter's part of a flat vector.
Tensor viewOf(const Tensor &flat, const Slot &parameter);

inline float *floatsOf(const Tensor &dense) { return reinterpret_cast<float *>(dense.data()); }

} // namespace tcc
