include "dialect/Base.td"
include "dialect/Enums.td"

// Operands broadcast by NumPy's rule, and are never promoted: their element types must agree.
class Tcc_ElementwiseOp<string mnemonic, string text, list<Trait> traits = []>
    : Tcc_TensorOp<mnemonic, traits # [DeclareOpInterfaceMethods<Tcc_Elementwise>]> {
  let summary = text;
  let assemblyFormat = "operands" # types;
  let extraClassDefinition = [{
    ::mlir::FailureOr<::mlir::RankedTensorType> $cppClass::inferType() {
      return inferElementwiseType(*this);
    }
  }];
}

class Tcc_UnaryOp<string mnemonic, string text, Type type = Tcc_FloatTensor>
    : Tcc_ElementwiseOp<mnemonic, text, [Tcc_Gradient]> {
  let arguments = (ins type:$input);
}

class Tcc_BinaryOp<string mnemonic, string text, Type type = Tcc_NumberTensor>
    : Tcc_ElementwiseOp<mnemonic, text, [Tcc_Gradient]> {
  let arguments = (ins type:$lhs, type:$rhs);
}

class Tcc_BitwiseOp<string mnemonic, string text> : Tcc_ElementwiseOp<mnemonic, text> {
  let arguments = (ins Tcc_BitsTensor:$lhs, Tcc_BitsTensor:$rhs);
}

def Tcc_AddOp : Tcc_BinaryOp<"add", "Sum"> {
  let description = [{
    ```mlir
    %y = tcc.add %x, %bias : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>
    ```
  }];
}
def Tcc_SubOp : Tcc_BinaryOp<"sub", "Difference">;
def Tcc_MulOp : Tcc_BinaryOp<"mul", "Product">;
def Tcc_DivOp : Tcc_BinaryOp<"div", "Quotient; for integers truncated, and 0 for a divisor of 0">;
def Tcc_RemOp : Tcc_BinaryOp<"rem", "Remainder with the dividend's sign, as C's fmod and %">;
def Tcc_PowOp : Tcc_BinaryOp<"pow", "Power", Tcc_FloatTensor>;
def Tcc_MaximumOp : Tcc_BinaryOp<"maximum", "The larger value, or NaN", Tcc_ComputeTensor>;
def Tcc_MinimumOp : Tcc_BinaryOp<"minimum", "The smaller value, or NaN", Tcc_ComputeTensor>;
def Tcc_AndOp : Tcc_BitwiseOp<"and", "Bitwise or logical and">;
def Tcc_OrOp : Tcc_BitwiseOp<"or", "Bitwise or logical or">;
def Tcc_XorOp : Tcc_BitwiseOp<"xor", "Bitwise or logical exclusive or">;

def Tcc_NegOp : Tcc_UnaryOp<"neg", "Negation", Tcc_NumberTensor>;
def Tcc_AbsOp : Tcc_UnaryOp<"abs", "Magnitude", Tcc_NumberTensor>;
def Tcc_FloorOp : Tcc_UnaryOp<"floor", "Rounds down">;
def Tcc_CeilOp : Tcc_UnaryOp<"ceil", "Rounds up">;
def Tcc_RoundOp : Tcc_UnaryOp<"round", "Rounds to nearest, and halves to even">;
def Tcc_SqrtOp : Tcc_UnaryOp<"sqrt", "Square root">;
def Tcc_ExpOp : Tcc_UnaryOp<"exp", "Exponential">;
def Tcc_Expm1Op : Tcc_UnaryOp<"expm1", "exp(x) - 1, accurate near zero">;
def Tcc_LogOp : Tcc_UnaryOp<"log", "Natural logarithm">;
def Tcc_Log1pOp : Tcc_UnaryOp<"log1p", "log(1 + x), accurate near zero">;
def Tcc_SinOp : Tcc_UnaryOp<"sin", "Sine">;
def Tcc_CosOp : Tcc_UnaryOp<"cos", "Cosine">;
def Tcc_AtanOp : Tcc_UnaryOp<"atan", "Arc tangent">;
def Tcc_TanhOp : Tcc_UnaryOp<"tanh", "Hyperbolic tangent">;
def Tcc_ErfOp : Tcc_UnaryOp<"erf", "Error function">;

def Tcc_ReluOp : Tcc_UnaryOp<"relu", "max(x, 0), keeping NaN", Tcc_NumberTensor>;
def Tcc_SigmoidOp : Tcc_UnaryOp<"sigmoid", "1 / (1 + exp(-x))">;
def Tcc_SiluOp : Tcc_UnaryOp<"silu", "x * sigmoid(x)">;
def Tcc_GeluOp : Tcc_UnaryOp<"gelu", "x times the normal distribution function of x">;
def Tcc_LeakyReluOp : Tcc_BinaryOp<"leaky_relu", "x where positive, else x times the second operand",
                                   Tcc_FloatTensor>;

def Tcc_DetachOp : Tcc_UnaryOp<"detach", "The same values, through which no gradient flows">;

def Tcc_DropoutOp : Tcc_ElementwiseOp<"dropout", "Zero with probability p, else x / (1 - p)",
                                      [Tcc_Gradient]> {
  let description = [{
    The draw is a hash of `key` and `row + column`, which numbers the elements without a table of
    their size. So the gradient can draw again, and no mask is stored.
  }];
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_FloatTensor:$p, Tcc_TensorOf<[I32]>:$row,
                       Tcc_TensorOf<[I32]>:$column, Tcc_TensorOf<[I32]>:$key);
  let extraClassDefinition = "";
}

def Tcc_HashOp : Tcc_ElementwiseOp<"hash", "64 bits that look random, from a key and a counter"> {
  let arguments = (ins Tcc_IndexTensor:$key, Tcc_IndexTensor:$counter);
}

def Tcc_CompareOp : Tcc_ElementwiseOp<"compare", "Comparison; only `ne` holds for NaN"> {
  let description = [{
    ```mlir
    %y = tcc.compare lt %x, %zero : (tensor<4xf32>, tensor<f32>) -> tensor<4xi1>
    ```
  }];
  let arguments = (ins Tcc_ComputeTensor:$lhs, Tcc_ComputeTensor:$rhs, Tcc_Comparison:$predicate);
  let assemblyFormat = "$predicate operands" # types;
  let extraClassDefinition = "";
}

def Tcc_WhereOp : Tcc_ElementwiseOp<"where", "Chooses between two values", [Tcc_Gradient]> {
  let arguments = (ins Tcc_BoolTensor:$condition, Tcc_Tensor:$if_true, Tcc_Tensor:$if_false);
  let extraClassDefinition = "";
}

def Tcc_SaturateOp : Tcc_ElementwiseOp<"saturate", "The nearest u8, with halves to even, and 0 for NaN"> {
  let arguments = (ins Tcc_TensorOf<[F32]>:$input);
  let description = [{
    ```mlir
    %q = tcc.saturate %x : (tensor<4xf32>) -> tensor<4xui8>
    ```
  }];
  let extraClassDefinition = "";
}

def Tcc_CastOp : Tcc_ElementwiseOp<"cast", "Converts to another element type", [Tcc_Gradient]> {
  let description = [{
    Floats round to nearest even, and truncate on their way to an integer. Integers wrap. NaN and
    floats beyond i64 (for a result of i32, beyond i32) become its smallest value first.

    ```mlir
    %y = tcc.cast %x : (tensor<4xbf16>) -> tensor<4xf32>
    ```
  }];
  let arguments = (ins Tcc_Tensor:$input);
  let extraClassDefinition = "";
}
