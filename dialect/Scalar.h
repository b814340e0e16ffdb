#pragma once

#include "mlir/IR/Value.h"

namespace mlir {
class OpBuilder;
} // namespace mlir

namespace tcc {

/// One element in a formula, whose operators build arith ops for its type: float, signed integer,
/// index or i1. A plain number beside a scalar becomes a constant of the same type. After
/// vectorization, a scalar stands for each lane of a vector.
class Scalar {
public:
  Scalar(mlir::OpBuilder &builder, mlir::Value value) : builder(&builder), value(value) {}

  operator mlir::Value() const { return value; }
  mlir::Type type() const;
  bool isFloat() const;
  unsigned bits() const { return type().getIntOrFloatBitWidth(); }
  mlir::OpBuilder &getBuilder() const { return *builder; }

  Scalar constant(double number) const;
  Scalar integer(int64_t number) const;

  /// Builds `Op` on this scalar and any others.
  template <typename Op, typename... Others>
  Scalar apply(Others... others) const {
    return {*builder, Op::create(*builder, value.getLoc(), value, mlir::Value(others)...)};
  }

  /// Converts the value, to or from floats and integers of the given width. A float must fit.
  Scalar toFloat(unsigned width) const;
  Scalar toInteger(unsigned width) const;
  Scalar zeroExtend(unsigned width) const;
  /// The same bits, as an integer if this is a float and the reverse.
  Scalar reinterpret() const;

private:
  mlir::OpBuilder *builder;
  mlir::Value value;
};

#define TCC_SCALAR_OPERATOR(symbol)                                                                \
  Scalar operator symbol(Scalar a, Scalar b);                                                      \
  inline Scalar operator symbol(Scalar a, double b) { return a symbol a.constant(b); }             \
  inline Scalar operator symbol(double a, Scalar b) { return b.constant(a) symbol b; }
TCC_SCALAR_OPERATOR(+)
TCC_SCALAR_OPERATOR(-)
TCC_SCALAR_OPERATOR(*)
TCC_SCALAR_OPERATOR(/)
TCC_SCALAR_OPERATOR(%)
TCC_SCALAR_OPERATOR(&)
TCC_SCALAR_OPERATOR(|)
TCC_SCALAR_OPERATOR(^)
TCC_SCALAR_OPERATOR(<<)
TCC_SCALAR_OPERATOR(>>)
TCC_SCALAR_OPERATOR(<)
TCC_SCALAR_OPERATOR(<=)
TCC_SCALAR_OPERATOR(>)
TCC_SCALAR_OPERATOR(>=)
#undef TCC_SCALAR_OPERATOR

Scalar operator-(Scalar x);
Scalar equal(Scalar a, Scalar b);
Scalar notEqual(Scalar a, Scalar b);
inline Scalar equal(Scalar a, double b) { return equal(a, a.constant(b)); }
Scalar isNan(Scalar x);
Scalar select(Scalar condition, Scalar ifTrue, Scalar ifFalse);
/// These keep a NaN.
Scalar maximum(Scalar a, Scalar b);
Scalar minimum(Scalar a, Scalar b);
inline Scalar clamp(Scalar x, double low, double high) {
  return minimum(maximum(x, x.constant(low)), x.constant(high));
}

/// Converts between two tensor element types, as `tcc.cast` does.
Scalar castElement(Scalar x, mlir::Type from, mlir::Type to);

} // namespace tcc
