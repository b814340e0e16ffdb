#pragma once

#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/NormOps.h.inc"
