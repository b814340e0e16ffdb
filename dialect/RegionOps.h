#pragma once

#include "dialect/Attributes.h"
#include "dialect/ControlOps.h"

#define GET_OP_CLASSES
#include "dialect/RegionOps.h.inc"
