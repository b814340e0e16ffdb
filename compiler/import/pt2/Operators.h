#pragma once

#include "compiler/import/aten/Object.h"

/// Python's operators on numbers, with which a graph computes its dynamic sizes.
namespace tcc::pt2 {

/// Whether `op` is one, such as "_operator.floordiv" or "torch.sym_max".
bool isOperator(llvm::StringRef op);

/// An operand may also be a number that is known only at run time.
aten::Object applyOperator(GraphBuilder &g, llvm::StringRef op, std::vector<aten::Object> operands);

} // namespace tcc::pt2
