#ifndef TCC_DIALECT_BASE_TD
#define TCC_DIALECT_BASE_TD

include "dialect/Interfaces.td"
include "mlir/IR/OpBase.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Tcc_Dialect : Dialect {
  let name = "tcc";
  let cppNamespace = "::tcc";
  let summary = "Tensor graphs with value semantics";
  let description = [{
    Each entry point of a model is a `func.func` over tensors, whose arguments and results carry
    their names as `tcc.name`. Images are NCHW whatever their layout in memory will be. An op's
    location names the layer of the user's model that it came from.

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

class Tcc_TensorOf<list<Type> elements>
    : RankedTensorOf<elements, [CPred<"::tcc::hasKnownSizes($_self)">], "tensor with known sizes">;

def Tcc_Tensor : Tcc_TensorOf<[I1, UI8, I8, I16, I32, I64, F16, BF16, F32, F64]>;
def Tcc_ComputeTensor : Tcc_TensorOf<[I1, I32, I64, F32, F64]>;
def Tcc_NumberTensor : Tcc_TensorOf<[I32, I64, F32, F64]>;
def Tcc_FloatTensor : Tcc_TensorOf<[F32, F64]>;
def Tcc_FloatOrNarrowTensor : Tcc_TensorOf<[F32, F64, UI8, I8, BF16]>;
def Tcc_NumberOrNarrowTensor : Tcc_TensorOf<[I32, I64, F32, F64, UI8, I8, BF16]>;
def Tcc_BitsTensor : Tcc_TensorOf<[I1, I32, I64]>;
def Tcc_BoolTensor : Tcc_TensorOf<[I1]>;
def Tcc_IndexTensor : Tcc_TensorOf<[I64]>;

class Tcc_Ints<int count> : ConfinedAttr<DenseI64ArrayAttr, [DenseArrayCount<count>]>;

def Tcc_IntAttr : TypedSignlessIntegerAttrBase<I64, "int64_t", "64-bit integer attribute"> {
  let convertFromStorage = "$_self.getInt()";
}
def Tcc_ExtentAttr : Attr<CPred<"::tcc::holdsExtent($_self)">, "extent"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::tcc::Extent";
  let convertFromStorage = "::tcc::toExtent($_self)";
  let constBuilderCall = "::tcc::extentAttribute($_builder.getContext(), $0)";
}
def Tcc_ExtentsAttr : Attr<CPred<"::tcc::holdsSizes($_self)">, "list of extents"> {
  let storageType = "::mlir::Attribute";
  let returnType = "::tcc::Sizes";
  let convertFromStorage = "::tcc::toSizes($_self)";
  let constBuilderCall = "::tcc::sizesAttribute($_builder.getContext(), $0)";
}
def Tcc_RealAttr : FloatAttrBase<F64, "64-bit float attribute"> {
  let returnType = "double";
  let convertFromStorage = "$_self.getValueAsDouble()";
}

class Tcc_Op<string mnemonic, list<Trait> traits = []> : Op<Tcc_Dialect, mnemonic, traits>;

class Tcc_TensorOp<string mnemonic, list<Trait> traits = []>
    : Tcc_Op<mnemonic, traits # [Pure, DeclareOpInterfaceMethods<Tcc_ShapeRule>]> {
  let results = (outs Tcc_Tensor:$result);
  string types = " attr-dict `:` functional-type(operands, results)";
}

defvar Tcc_Composite = DeclareOpInterfaceMethods<Tcc_Decomposable>;
defvar Tcc_Gradient = DeclareOpInterfaceMethods<Tcc_Differentiable>;
defvar Tcc_Parallel = DeclareOpInterfaceMethods<Tcc_Separable>;
defvar Tcc_ParallelUnaligned = DeclareOpInterfaceMethods<Tcc_Separable, ["getOperandDim"]>;
/// An anchor that has its own answers to the listed questions.
class Tcc_AnchorWith<list<string> methods> : DeclareOpInterfaceMethods<Tcc_Anchor, methods>;

#endif
