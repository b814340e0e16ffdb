#include "dialect/Packing.h"

namespace tcc {

Packing Packing::of(Encoding encoding) {
  switch (encoding) {
  case Encoding::F32:
    return {4, 1, DType::F32};
  case Encoding::F16:
    return {4, 1, DType::F16};
  case Encoding::BF16:
    return {4, 1, DType::BF16};
  case Encoding::BF16Pairs:
    return {4, 2, DType::I32};
  case Encoding::Int8:
    return {8, 4, DType::I32};
  case Encoding::Int4:
    return {4, 8, DType::I32};
  }
  llvm_unreachable("unknown encoding");
}

} // namespace tcc
