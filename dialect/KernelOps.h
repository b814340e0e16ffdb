#pragma once

#include "dialect/Attributes.h"

#define GET_OP_CLASSES
#include "dialect/KernelOps.h.inc"
