#pragma once

#include "compiler/lowering/Region.h"

namespace tcc {

void lowerQuantizeBlocks(LinalgBuilder &b, BoundRegion &region);

} // namespace tcc
