#pragma once

#include <string>
#include <vector>

namespace tcc {

enum class Precision { F32, BF16, Int8 };

/// `AsGiven` rounds nothing, and keeps narrow the weights that arrive so.
enum class WeightType { AsGiven, F16, BF16, Int8, Int4 };

struct PrecisionOptions {
  Precision type = Precision::F32;
  /// Patterns of the layers that stay in f32.
  std::vector<std::string> keepFloat;
  /// Whether a layer that stays in f32 may use Winograd's algorithm, which can make that faster.
  bool winograd = true;
  /// Whether weights in bytes are rounded to suit a `tcc.dot` with `small_pairs`.
  bool smallPairs = false;
};

} // namespace tcc
