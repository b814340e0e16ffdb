#include "compiler/import/Promotion.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace tcc {

DType computeType(DType type) {
  if (type == DType::F16 || type == DType::BF16)
    return DType::F32;
  return isInteger(type) ? std::max(type, DType::I32) : type;
}

DType promoteTypes(DType a, DType b) {
  DType narrower = std::min(a, b), wider = std::max(a, b);
  if (narrower == DType::U8 && wider == DType::I8)
    return DType::I16;
  if (narrower == DType::F16 && wider == DType::BF16)
    return DType::F32;
  return wider;
}

double highestValue(DType type) {
  switch (type) {
  case DType::Bool:
    return 1;
  case DType::U8:
    return 255;
  case DType::F16:
    return 65504;
  case DType::BF16:
    return 0x1.FEp127;
  case DType::F32:
    return FLT_MAX;
  case DType::F64:
    return DBL_MAX;
  default:
    return std::floor(std::nextafter(-lowestValue(type), 0));
  }
}

double lowestValue(DType type) {
  if (isFloat(type))
    return -highestValue(type);
  if (type == DType::Bool || type == DType::U8)
    return 0;
  return -std::ldexp(1, 8 * elementSize(type) - 1);
}

} // namespace tcc
