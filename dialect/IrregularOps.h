#pragma once

#include "dialect/Attributes.h"
#include "dialect/Dialect.h"

#define GET_OP_CLASSES
#include "dialect/IrregularOps.h.inc"
