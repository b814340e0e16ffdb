#pragma once

#include "compiler/lowering/Region.h"

namespace tcc {

/// Builds the tasks of a kernel whose anchor is a scan.
void lowerScan(LinalgBuilder &b, BoundRegion &region);

} // namespace tcc
