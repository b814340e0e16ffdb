#pragma once

#include "compiler/import/GraphBuilder.h"
#include "dialect/ElementwiseOps.h"

namespace tcc::compose {

/// A tensor with operators, for writing elementwise formulas. A number takes the tensor's type.
class Expr {
public:
  Expr(GraphBuilder &g, mlir::Value value) : g(&g), value(value) {}
  operator mlir::Value() const { return value; }

  /// A tensor or a number, as the other operand of an `Expr`.
  struct Operand {
    template <typename Number>
      requires std::is_arithmetic_v<Number>
    Operand(Number number) : number(static_cast<double>(number)) {}
    Operand(Extent extent) : extent(extent) {}
    Operand(mlir::Value value) : value(value) {}
    Operand(Expr expr) : value(expr) {}
    mlir::Value value;
    double number = 0;
    std::optional<Extent> extent;
  };

  /// A unary or binary op of the dialect: `x.apply<ExpOp>()`.
  template <typename Op>
  Expr apply() const {
    return {*g, g->create<Op>(value)};
  }
  template <typename Op>
  Expr apply(Operand b) const {
    return {*g, g->create<Op>(value, mlir::Value(like(b)))};
  }
  /// `b` as a tensor that can meet this one.
  Expr like(Operand b) const;
  Expr cast(DType to) const { return {*g, g->cast(value, to)}; }
  DType dtype() const { return dtypeOf(value); }
  GraphBuilder &builder() const { return *g; }

  Expr operator-() const { return apply<NegOp>(); }
  Expr operator+(Operand b) const { return apply<AddOp>(b); }
  Expr operator-(Operand b) const { return apply<SubOp>(b); }
  Expr operator*(Operand b) const { return apply<MulOp>(b); }
  Expr operator/(Operand b) const { return apply<DivOp>(b); }
  Expr operator&(Operand b) const { return apply<AndOp>(b); }
  Expr operator|(Operand b) const { return apply<OrOp>(b); }
  /// The complement of a bool, or of each bit of an integer.
  Expr operator~() const { return apply<XorOp>(dtype() == DType::Bool ? 1 : -1); }
  Expr operator<(Operand b) const;
  Expr operator<=(Operand b) const;
  Expr operator>(Operand b) const;
  Expr operator>=(Operand b) const;
  Expr equals(Operand b) const;
  Expr differs(Operand b) const;
  /// For a condition: `a` where it holds, else `b`. One of them must be a tensor.
  Expr select(Operand a, Operand b) const;

private:
  GraphBuilder *g;
  mlir::Value value;
};

/// Those ops as plain functions, for tables.
using Unary = Expr (*)(Expr);
using Binary = Expr (*)(Expr, Expr);
template <typename Op>
Expr unary(Expr x) {
  return x.apply<Op>();
}
template <typename Op>
Expr binary(Expr a, Expr b) {
  return a.apply<Op>(b);
}

/// Converts `x`, which holds values of the type `from` in its compute type. Unlike a computed
/// result, it is always rounded as in PyTorch, before the conversion and after it.
Expr convert(Expr x, DType from, DType to);

/// In training, no gradient reaches a value that lies on a bound.
Expr clamp(Expr x, Expr::Operand low, Expr::Operand high);
Expr reciprocal(Expr x);
Expr rsqrt(Expr x);
/// -1, 0 or 1, and 0 for NaN.
Expr sign(Expr x);
Expr truncate(Expr x);
Expr isInfinite(Expr x);
/// Whether the sign bit is set, as it is in -0.
Expr signBit(Expr x);
/// `magnitude`, negated where the sign bit of `x` is set.
Expr withSignOf(Expr magnitude, Expr x);
/// x * log(y), and zero where x is zero.
Expr xLogY(Expr x, Expr y);
/// The quotient rounded down, and its remainder, which has the divisor's sign.
Expr floorDivide(Expr a, Expr b);
Expr floorRemainder(Expr a, Expr b);
/// For floats or integers. Constant exponents such as 2 and 0.5 become cheaper ops.
Expr power(Expr base, Expr exponent);
/// The logarithm to a base, which is exact for the base's powers.
Expr logarithm(Expr x, double base);
/// x * 2^exponent for whole exponents, even where that power alone would overflow.
Expr timesPowerOfTwo(Expr x, Expr exponent);
Expr hypotenuse(Expr a, Expr b);
/// For integers: `x` times, or floor-divided by, two to the power of `bits`.
Expr shiftLeft(Expr x, Expr bits);
Expr shiftRight(Expr x, Expr bits);

Expr tan(Expr x);
Expr asin(Expr x);
Expr acos(Expr x);
Expr atan2(Expr y, Expr x);
Expr sinh(Expr x);
Expr cosh(Expr x);
Expr asinh(Expr x);
Expr acosh(Expr x);
Expr atanh(Expr x);

/// clamp(slope * x + offset, 0, 1).
Expr hardSigmoid(Expr x, double slope = 1.0 / 6, double offset = 0.5);
Expr hardSwish(Expr x);
/// scale * (x if positive, else alpha * expm1(inputScale * x)): ELU, SELU and CELU.
Expr elu(Expr x, double alpha, double scale = 1, double inputScale = 1);
/// log(1 + exp(x)), without overflow.
Expr softplus(Expr x);
Expr mish(Expr x);
Expr geluTanh(Expr x);

} // namespace tcc::compose
