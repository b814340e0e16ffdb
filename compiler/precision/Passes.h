#pragma once

#include "compiler/precision/Options.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace tcc {

/// On a product: how much an error in each of its input channels' weights counts.
inline constexpr llvm::StringLiteral importanceAttr = "tcc.importance";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "compiler/precision/Passes.h.inc"

} // namespace tcc
