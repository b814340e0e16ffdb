#pragma once

#include "dialect/Dialect.h"
#include "dialect/Window.h"

#define GET_OP_CLASSES
#include "dialect/PoolOps.h.inc"
