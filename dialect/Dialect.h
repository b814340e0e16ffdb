#pragma once

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/BuiltinTypes.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpDefinition.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include "dialect/AnchorTypes.h"
#include "dialect/OpenAttributes.h"
#include "dialect/Scalar.h"
#include "dialect/Window.h"

namespace tcc {
class TensorBuilder;

// The interfaces' default answers.
mlir::LogicalResult verifyShapeRule(mlir::Operation *op);
int64_t alignedDim(mlir::OpOperand &operand, int64_t resultDim);
int64_t inputsPerResult(mlir::Operation *op);

} // namespace tcc

#include "dialect/Dialect.h.inc"
#include "dialect/Enums.h.inc"
#include "dialect/Interfaces.h.inc"

namespace tcc {

/// The attribute that holds the name of an argument or result of a model's function.
inline constexpr llvm::StringLiteral portNameAttr = "tcc.name";

/// The entry point of a model that has only one.
inline constexpr llvm::StringLiteral defaultEntry = "main";

/// On a training step: for each argument and then each result, its index among the step's arrays.
inline constexpr llvm::StringLiteral arraysAttr = "tcc.arrays";

/// On a function whose arguments do not show all of its run-time extents: their symbols, in order.
inline constexpr llvm::StringLiteral symbolsAttr = "tcc.symbols";

/// The name of the user's layer that an op came from, or an empty string.
std::string getLayerName(mlir::Location location);

/// Checks that `dims` are distinct dimensions of a tensor of the given rank.
mlir::LogicalResult verifyDims(mlir::Operation *op, llvm::ArrayRef<int64_t> dims, int64_t rank);

/// Checks that the tensors, of which some may be null, have one element type.
mlir::LogicalResult verifySameElementType(mlir::Operation *op, mlir::ValueRange tensors);

/// Checks a tensor's rank, or its whole shape, and calls it `role` in the error.
mlir::LogicalResult verifyRank(mlir::Operation *op, llvm::StringRef role, mlir::Value tensor,
                               int64_t rank);
mlir::LogicalResult verifyShape(mlir::Operation *op, llvm::StringRef role, mlir::Value tensor,
                                const Sizes &shape);

} // namespace tcc
