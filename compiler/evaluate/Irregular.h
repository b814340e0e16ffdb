#pragma once

#include "dialect/HostTensor.h"
#include "dialect/IrregularOps.h"

namespace tcc {

HostTensor evaluateSort(SortOp op, const HostTensor &x);
HostTensor evaluateScatter(ScatterOp op, llvm::ArrayRef<HostTensor> operands);

} // namespace tcc
