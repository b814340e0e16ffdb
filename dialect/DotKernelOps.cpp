#include "dialect/DotKernelOps.h"

#include "dialect/Family.h"

using namespace mlir;

namespace tcc {

void addDotKernelOps(TccDialect &dialect) {
  dialect.addOps<
#define GET_OP_LIST
#include "dialect/DotKernelOps.cpp.inc"
      >();
}

} // namespace tcc

#define GET_OP_CLASSES
#include "dialect/DotKernelOps.cpp.inc"
