#ifndef TCC_DIALECT_INTERFACES_TD
#define TCC_DIALECT_INTERFACES_TD

include "mlir/IR/OpBase.td"

def Tcc_ShapeRule : OpInterface<"ShapeRule"> {
  let cppNamespace = "::tcc";
  let description = "One rule both infers an op's result types and verifies the op.";
  let methods = [
    InterfaceMethod<"The type that the first result must have, or an error on the op.",
                    "::mlir::FailureOr<::mlir::RankedTensorType>", "inferType">,
    InterfaceMethod<"The types of any further results, given the first one's.",
                    "::llvm::SmallVector<::mlir::Type>", "inferFurtherTypes",
                    (ins "::mlir::RankedTensorType":$first), "", "return {};">,
    InterfaceMethod<"Checks what `inferType` relies on: operand and attribute constraints.",
                    "::mlir::LogicalResult", "verifyConstraints", (ins),
                    "return $_op.verifyInvariantsImpl();">,
  ];
  let verify = "return ::tcc::verifyShapeRule($_op);";
}

def Tcc_Decomposable : OpInterface<"Decomposable"> {
  let cppNamespace = "::tcc";
  let description = "An op that is defined by simpler ones, and so needs no lowering.";
  let methods = [
    InterfaceMethod<"Builds the result from simpler ops.", "::mlir::Value", "decompose",
                    (ins "::tcc::TensorBuilder &":$b)>,
  ];
}

def Tcc_Elementwise : OpInterface<"Elementwise"> {
  let cppNamespace = "::tcc";
  let description = "An op that applies a formula to each element of its broadcast operands.";
  let methods = [
    InterfaceMethod<"Builds the formula for one element.", "::tcc::Scalar", "buildScalar",
                    (ins "::llvm::ArrayRef<::tcc::Scalar>":$x)>,
  ];
}

def Tcc_Differentiable : OpInterface<"Differentiable"> {
  let cppNamespace = "::tcc";
  let description = "An op with a gradient of its own. A composite without one is decomposed.";
  let methods = [
    InterfaceMethod<[{Builds a floating-point operand's gradient from `g`, the result's. It may keep
                      the dimensions that the operand was broadcast along, and null means zero.}],
                    "::mlir::Value", "gradient",
                    (ins "::tcc::TensorBuilder &":$b, "unsigned":$operand, "::mlir::Value":$g)>,
  ];
}

def Tcc_Separable : OpInterface<"Separable"> {
  let cppNamespace = "::tcc";
  let description = [{
    An op that computes each position along some dimensions of its result by itself. That lets a
    batch be run in pieces, and unread rows be left out. Elementwise ops need not say so.
  }];
  let methods = [
    InterfaceMethod<"Whether `dim` of the result is such a dimension.", "bool", "isParallel",
                    (ins "int64_t":$dim)>,
    InterfaceMethod<[{The dimension of an operand that goes with it, or a negative number if every
                      position reads the whole operand. Most ops line up as broadcasting does.}],
                    "int64_t", "getOperandDim", (ins "unsigned":$operand, "int64_t":$dim), "",
                    "return ::tcc::alignedDim($_op->getOpOperand(operand), dim);">,
  ];
}

def Tcc_Anchor : OpInterface<"Anchor"> {
  let cppNamespace = "::tcc";
  let description = [{
    An op with loops of its own, around which a kernel is built. The default answers suit any op:
    they give it a kernel to itself, with row-major results. Each other answer gains speed.
  }];
  let methods = [
    // Loops
    InterfaceMethod<"How many steps the op combines for each element of its result.", "int64_t",
                    "countSteps", (ins), "", "return ::tcc::inputsPerResult($_op);">,
    InterfaceMethod<"Whether the elementwise ops that give its one operand can run in its steps.",
                    "bool", "takesPrologue", (ins), "", "return false;">,
    InterfaceMethod<"Whether the elementwise ops after it can run before its result is stored.",
                    "bool", "takesEpilogue", (ins), "", "return false;">,
    // Accesses
    InterfaceMethod<[{The part of an operand that `box` of the result needs, if the op can compute
                      that box alone, as a stage of a chain.}],
                    "::std::optional<::tcc::Box>", "getNeededBox",
                    (ins "unsigned":$operand, "const ::tcc::Box &":$box), "",
                    "return ::std::nullopt;">,
    // Cost
    InterfaceMethod<"The op as a matrix product, if a register tile should be chosen for it.",
                    "::std::optional<::tcc::ProductShape>", "getProductShape", (ins), "",
                    "return ::std::nullopt;">,
    // Layout
    InterfaceMethod<[{Asks for the operands in the orders that its loops need, and returns the order
                      of its results in memory.}],
                    "::tcc::Shape", "arrange", (ins "::tcc::Arrangement &":$operands), "",
                    "return ::tcc::identityPermutation(::tcc::rankOf($_op->getResult(0)));">,
  ];
}

def Tcc_Windowed : OpInterface<"Windowed"> {
  let cppNamespace = "::tcc";
  let description = "An anchor that slides a window over the last two dimensions of its input.";
  let methods = [
    InterfaceMethod<"Axis 0 is the rows, and axis 1 the columns.", "::tcc::Window", "getWindow",
                    (ins "int":$axis)>,
    InterfaceMethod<"Whether each channel of the result reads only the same channel of the input.",
                    "bool", "isChannelwise", (ins), "", "return true;">,
    InterfaceMethod<"Whether the result is a map with an element for each window.", "bool",
                    "givesMaps", (ins), "", "return true;">,
    InterfaceMethod<"What the padding holds.", "double", "getPaddingValue", (ins), "", "return 0;">,
    InterfaceMethod<"Sets the padding, beyond which no window then reaches.", "void",
                    "replacePadding", (ins "::tcc::Dims":$padding), "", [{
                      $_op.setPadding(padding);
                      if constexpr (requires { $_op.getCeilMode(); })
                        $_op.setCeilMode(false);
                    }]>,
  ];
}

def Tcc_Product : OpInterface<"Product"> {
  let cppNamespace = "::tcc";
  let description = [{
    An anchor that multiplies its first operand, the input, by its second, the weights, and sums
    over the input's channels. Each filter of the weights gives one channel of the result.
  }];
  let methods = [
    InterfaceMethod<"Where its operands and its result have their channels.",
                    "::tcc::ChannelDims", "getChannelDims">,
    InterfaceMethod<"How many groups the channels form, each with filters of its own.", "int64_t",
                    "countGroups", (ins), "", "return 1;">,
    InterfaceMethod<"Whether all of the input meets the same weights, as packing them needs.",
                    "bool", "sharesWeights", (ins), "", "return true;">,
  ];
}

#endif
