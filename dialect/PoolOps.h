#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/PoolOps.h.inc"
