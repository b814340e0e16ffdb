#pragma once

#include "compiler/import/onnx/OpTable.h"

namespace tcc::onnx {

/// Lets the axes in input `i` depend on the data, by a branch for each set that they could be.
/// Their order must not matter. If they are `inserted`, they count in the result, and otherwise in
/// input 0.
OpTable::Handler withAxesFromData(size_t i, OpTable::Handler handler, bool inserted = false);

} // namespace tcc::onnx
