#pragma once

#include "runtime/training/Wording.h"

namespace tcc {

/// Messages about labels and training, with advice in terms of the commands' options.
const Wording &commandWording();

} // namespace tcc
