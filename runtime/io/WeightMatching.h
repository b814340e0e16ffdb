#pragma once

#include "runtime/io/TensorFile.h"

#include <optional>

namespace tcc {

/// A tensor that a model has, under its name in the model's state dict.
struct WantedWeight {
  std::string name;
  Extents shape;
  /// False for what a checkpoint may lack: constants, unused and non-persistent buffers.
  bool required = true;
  /// The name of a weight that is the same tensor, if any. A checkpoint need hold only one of them.
  std::string tiedTo;
};

struct WeightMatch {
  /// For each wanted weight its replacement, in the checkpoint's own type; or nothing.
  std::vector<std::optional<TensorEntry>> entries;
  /// What was passed over, for the user; empty if nothing was.
  std::string warning;
};

/// Finds a model's weights in `checkpoint`, under `key` unless that is empty. Prefixes such as
/// "module." and nesting such as "state_dict" are seen through. Throws a FileError that lists
/// every missing, extra and misshapen tensor, unless `allowPartial` and something matches.
WeightMatch matchWeights(const TensorFile &checkpoint, const std::string &key,
                         const std::vector<WantedWeight> &wanted, bool allowPartial);

} // namespace tcc
