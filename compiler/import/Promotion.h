#pragma once

#include "runtime/support/DType.h"

namespace tcc {

/// The type that arithmetic on `type` is done in: f32 for 16-bit floats, i32 for narrow integers.
DType computeType(DType type);

/// The smallest type that holds both, as in `torch.promote_types`.
DType promoteTypes(DType a, DType b);

inline bool isInteger(DType type) { return type != DType::Bool && !isFloat(type); }

/// The lowest and highest finite values of a type, as nearly as a double holds them.
double lowestValue(DType type);
double highestValue(DType type);

} // namespace tcc
