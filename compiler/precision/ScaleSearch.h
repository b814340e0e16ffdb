#pragma once

#include "dialect/Packing.h"

#include <span>

namespace tcc {

using WeightBlock = std::span<const float, InputBlock::channels>;

/// Rounds finite weights to integers of `bits` bits around their middle, and returns their scale,
/// which is a bf16 value. Of several scales it takes the one with the least sum of squared errors,
/// each times its `importance`.
float roundBlock(WeightBlock weights, WeightBlock importance, int64_t bits,
                 std::span<uint8_t, InputBlock::channels> values);

} // namespace tcc
