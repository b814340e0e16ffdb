#pragma once

#include "compiler/backend/ObjectFormat.h"

namespace tcc {

const ObjectFormat &wasmFormat();

} // namespace tcc
