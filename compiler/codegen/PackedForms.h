#pragma once

// Weights in the order that a register tile reads them: panels of `width` output channels, the last
// one filled up with zeros.

#include "dialect/HostTensor.h"

namespace tcc {

/// From [out, in, height, width] to [group, panel, height, width, in, out of the panel].
HostTensor packConvWeights(const HostTensor &weights, int64_t groups, int64_t width);

/// From [inner, column], after any extents of one, to [panel, inner, column of the panel].
HostTensor packMatrix(const HostTensor &matrix, int64_t width);

/// Transforms 3x3 f32 filters for F(size x size, 3x3), into
/// [block of `filters`, point, panel, in, out of the panel].
HostTensor packWinogradWeights(const HostTensor &weights, int64_t size, int64_t filters,
                               int64_t width);

} // namespace tcc
