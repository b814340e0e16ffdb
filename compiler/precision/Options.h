#pragma once

#include <string>
#include <vector>

namespace tcc {

enum class Precision { F32, BF16, Int8 };

struct PrecisionOptions {
  Precision type = Precision::F32;
  /// Patterns of the layers that stay in f32.
  std::vector<std::string> keepFloat;
  /// Whether a layer that stays in f32 may use Winograd's algorithm, which can make that faster.
  bool winograd = true;
};

} // namespace tcc
