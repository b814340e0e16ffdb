#pragma once

#include "dialect/Dialect.h"
#include "dialect/HostTensor.h"

namespace tcc {

/// Interprets an op's scalar formula on every element, so that it needs no second definition.
HostTensor evaluateFormula(Elementwise op, llvm::ArrayRef<HostTensor> operands);

} // namespace tcc
