#ifndef TCC_DIALECT_BASE_TD
#define TCC_DIALECT_BASE_TD

include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tcc_Dialect : Dialect {
  let name = "tcc";
  let cppNamespace = "::tcc";
  let summary = "Tensor graphs with static shapes and value semantics";
  let description = [{
    A model is a `func.func @main` over tensors, whose arguments and results carry their names as
    `tcc.name`. Images are NCHW whatever their layout in memory will be. An op's location names the
    layer of the user's model that it came from.

    Arithmetic is done in i1, i32, i64, f32 and f64. The other element types can be moved and cast.
    Convolutions and matrix products also multiply u8 by i8 into i32, and bf16 by bf16 into f32, and
    a max pool widens those types in the same way.
  }];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
  let extraClassDeclaration = [{
    template <typename... Ops> void addOps() { addOperations<Ops...>(); }
    void addAttrs();
  }];
}

def Tcc_Tensor : StaticShapeTensorOf<[I1, UI8, I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Tcc_ComputeTensor : StaticShapeTensorOf<[I1, I32, I64, F32, F64]>;
def Tcc_NumberTensor : StaticShapeTensorOf<[I32, I64, F32, F64]>;
def Tcc_FloatTensor : StaticShapeTensorOf<[F32, F64]>;
def Tcc_FloatOrNarrowTensor : StaticShapeTensorOf<[F32, F64, UI8, I8, BF16]>;
def Tcc_NumberOrNarrowTensor : StaticShapeTensorOf<[I32, I64, F32, F64, UI8, I8, BF16]>;
def Tcc_BitsTensor : StaticShapeTensorOf<[I1, I32, I64]>;
def Tcc_BoolTensor : StaticShapeTensorOf<[I1]>;
def Tcc_IndexTensor : StaticShapeTensorOf<[I64]>;

class Tcc_Ints<int count> : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<count>]>;

def Tcc_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def Tcc_RealAttr : FloatAttrBase<F64, "64-bit float attribute"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

def Tcc_ShapeRule : OpInterface<"ShapeRule"> {
  let cppNamespace = "::tcc";
  let description = "One rule both infers an op's result type and verifies the op.";
  let methods = [
    InterfaceMethod<"The type that the result must have, or an error on the op.",
                    "::mlir::FailureOr<::mlir::RankedTensorType>", "inferType">,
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

class Tcc_Op<string mnemonic, list<Trait> traits = []> : Op<Tcc_Dialect, mnemonic, traits>;

class Tcc_TensorOp<string mnemonic, list<Trait> traits = []>
    : Tcc_Op<mnemonic, traits # [Pure, DeclareOpInterfaceMethods<Tcc_ShapeRule>]> {
  let results = (outs Tcc_Tensor:$result);
  string types = " attr-dict `:` functional-type(operands, results)";
}

defvar Tcc_Composite = DeclareOpInterfaceMethods<Tcc_Decomposable>;
defvar Tcc_Gradient = DeclareOpInterfaceMethods<Tcc_Differentiable>;

#endif
