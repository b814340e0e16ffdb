#pragma once

#include "compiler/backend/ObjectFormat.h"

namespace tcc {

const ObjectFormat &coffFormat();

} // namespace tcc
