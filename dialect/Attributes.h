#pragma once

#include "dialect/Dialect.h"

#define GET_ATTRDEF_CLASSES
#include "dialect/Attributes.h.inc"
