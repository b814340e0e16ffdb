#pragma once

#include "dialect/Packing.h"

#define GET_OP_CLASSES
#include "dialect/PackedOps.h.inc"
