#include "dialect/Scalar.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/TypeUtilities.h"

using namespace mlir;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace tcc {
namespace {

template <typename Op>
Scalar convert(Scalar x, Type type) {
  if (auto vector = dyn_cast<VectorType>(Value(x).getType()))
    type = vector.clone(type);
  return {x.getBuilder(), Op::create(x.getBuilder(), Value(x).getLoc(), type, Value(x))};
}

template <typename FloatOp, typename IntegerOp>
Scalar arithmetic(Scalar a, Scalar b) {
  return a.isFloat() ? a.apply<FloatOp>(b) : a.apply<IntegerOp>(b);
}

Scalar compare(Scalar a, Scalar b, CmpFPredicate floats, CmpIPredicate integers,
               CmpIPredicate bools) {
  OpBuilder &builder = a.getBuilder();
  Location location = Value(a).getLoc();
  if (a.isFloat())
    return {builder, arith::CmpFOp::create(builder, location, floats, a, b)};
  return {builder,
          arith::CmpIOp::create(builder, location, a.type().isInteger(1) ? bools : integers, a, b)};
}

Scalar constantLike(Scalar x, TypedAttr element) {
  if (auto vector = dyn_cast<VectorType>(Value(x).getType()))
    element = DenseElementsAttr::get(vector, Attribute(element));
  return {x.getBuilder(), arith::ConstantOp::create(x.getBuilder(), Value(x).getLoc(), element)};
}

Type floatType(OpBuilder &builder, unsigned width) {
  return width == 32 ? builder.getF32Type() : builder.getF64Type();
}

// The 16-bit floats are converted with integer ops, which need neither F16C nor a library call.
Scalar halfToFloat(Scalar half) {
  Scalar bits = half.zeroExtend(32);
  Scalar magnitude = (bits & 0x7fff) << 13;
  Scalar finite = (magnitude.reinterpret() * 0x1p112).reinterpret();
  Scalar result = select(magnitude >= 0x0f800000, magnitude | 0x7f800000, finite);
  return (result | ((bits & 0x8000) << 16)).reinterpret();
}

Scalar floatToHalf(Scalar x) {
  Scalar bits = x.reinterpret();
  Scalar magnitude = bits & 0x7fffffff;
  Scalar normal = (magnitude - 0x37fff001 + ((magnitude >> 13) & 1)) >> 13;
  // Adding 0.5 lets the hardware round a subnormal into the low bits.
  Scalar subnormal = (magnitude.reinterpret() + 0.5).reinterpret() - 0x3f000000;
  Scalar special = select(isNan(x), bits.integer(0x7e00), bits.integer(0x7c00));
  Scalar result =
      select(magnitude >= 0x47800000, special, select(magnitude < 0x38800000, subnormal, normal));
  return (result | ((bits >> 16) & 0x8000)).toInteger(16);
}

Scalar floatToBfloat(Scalar x) {
  Scalar bits = x.reinterpret();
  Scalar rounded = (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
  return select(isNan(x), bits.integer(0x7fc0), rounded).toInteger(16);
}

/// An f32 that rounds to 16 bits as `x` itself would: cut short, and made odd if that lost
/// anything.
Scalar toStickyFloat(Scalar x) {
  Scalar nearest = x.toFloat(32);
  if (!x.isFloat() || x.bits() == 32)
    return nearest;
  Scalar back = nearest.toFloat(64), bits = nearest.reinterpret();
  Scalar cut = select(select(x < 0, back<x, back> x), bits - 1, bits);
  return select(equal(back, x), bits, cut | 1).reinterpret();
}

Scalar floatToInteger(Scalar x, unsigned width) {
  unsigned wide = width == 32 ? 32 : 64;
  double limit = std::ldexp(1.0, wide - 1);
  return select((x > -limit) & (x < limit), x, x.constant(-limit)).toInteger(wide).toInteger(width);
}

} // namespace

Type Scalar::type() const { return getElementTypeOrSelf(value); }

bool Scalar::isFloat() const { return isa<FloatType>(type()); }

Scalar Scalar::constant(double number) const {
  if (!isFloat())
    return integer(static_cast<int64_t>(number));
  return constantLike(*this, builder->getFloatAttr(type(), number));
}

Scalar Scalar::integer(int64_t number) const {
  APInt wrapped = APInt(64, number).trunc(type().isIndex() ? 64 : bits());
  return constantLike(*this, builder->getIntegerAttr(type(), wrapped));
}

Scalar Scalar::toFloat(unsigned width) const {
  Type result = floatType(*builder, width);
  if (!isFloat())
    return convert<arith::SIToFPOp>(*this, result);
  if (width == bits())
    return *this;
  return width > bits() ? convert<arith::ExtFOp>(*this, result)
                        : convert<arith::TruncFOp>(*this, result);
}

Scalar Scalar::toInteger(unsigned width) const {
  Type result = builder->getIntegerType(width);
  if (isFloat())
    return convert<arith::FPToSIOp>(*this, result);
  if (width == bits())
    return *this;
  return width > bits() ? convert<arith::ExtSIOp>(*this, result)
                        : convert<arith::TruncIOp>(*this, result);
}

Scalar Scalar::zeroExtend(unsigned width) const {
  return convert<arith::ExtUIOp>(*this, builder->getIntegerType(width));
}

Scalar Scalar::reinterpret() const {
  return convert<arith::BitcastOp>(*this, isFloat() ? builder->getIntegerType(bits())
                                                    : floatType(*builder, bits()));
}

Scalar operator+(Scalar a, Scalar b) { return arithmetic<arith::AddFOp, arith::AddIOp>(a, b); }
Scalar operator-(Scalar a, Scalar b) { return arithmetic<arith::SubFOp, arith::SubIOp>(a, b); }
Scalar operator*(Scalar a, Scalar b) { return arithmetic<arith::MulFOp, arith::MulIOp>(a, b); }
Scalar operator/(Scalar a, Scalar b) { return arithmetic<arith::DivFOp, arith::DivSIOp>(a, b); }
Scalar operator%(Scalar a, Scalar b) { return arithmetic<arith::RemFOp, arith::RemSIOp>(a, b); }
Scalar operator&(Scalar a, Scalar b) { return a.apply<arith::AndIOp>(b); }
Scalar operator|(Scalar a, Scalar b) { return a.apply<arith::OrIOp>(b); }
Scalar operator^(Scalar a, Scalar b) { return a.apply<arith::XOrIOp>(b); }
Scalar operator<<(Scalar a, Scalar b) { return a.apply<arith::ShLIOp>(b); }
Scalar operator>>(Scalar a, Scalar b) { return a.apply<arith::ShRSIOp>(b); }
Scalar operator-(Scalar x) { return x.isFloat() ? x.apply<arith::NegFOp>() : 0.0 - x; }

Scalar operator<(Scalar a, Scalar b) {
  return compare(a, b, CmpFPredicate::OLT, CmpIPredicate::slt, CmpIPredicate::ult);
}
Scalar operator<=(Scalar a, Scalar b) {
  return compare(a, b, CmpFPredicate::OLE, CmpIPredicate::sle, CmpIPredicate::ule);
}
Scalar operator>(Scalar a, Scalar b) { return b < a; }
Scalar operator>=(Scalar a, Scalar b) { return b <= a; }
Scalar equal(Scalar a, Scalar b) {
  return compare(a, b, CmpFPredicate::OEQ, CmpIPredicate::eq, CmpIPredicate::eq);
}
Scalar notEqual(Scalar a, Scalar b) {
  return compare(a, b, CmpFPredicate::UNE, CmpIPredicate::ne, CmpIPredicate::ne);
}
Scalar isNan(Scalar x) { return notEqual(x, x); }

Scalar select(Scalar condition, Scalar ifTrue, Scalar ifFalse) {
  return condition.apply<arith::SelectOp>(ifTrue, ifFalse);
}
Scalar maximum(Scalar a, Scalar b) {
  return a.isFloat() ? a.apply<arith::MaximumFOp>(b) : select(a < b, b, a);
}
Scalar minimum(Scalar a, Scalar b) {
  return a.isFloat() ? a.apply<arith::MinimumFOp>(b) : select(b < a, b, a);
}

Scalar castElement(Scalar x, Type from, Type to) {
  if (from == to)
    return x;
  if (from.isF16())
    x = halfToFloat(x);
  else if (from.isBF16())
    x = (x.zeroExtend(32) << 16).reinterpret();
  else if (from.isInteger(1) || from.isUnsignedInteger())
    x = x.zeroExtend(32);

  if (to.isInteger(1))
    return notEqual(x, x.constant(0));
  if (to.isF16())
    return floatToHalf(toStickyFloat(x));
  if (to.isBF16())
    return floatToBfloat(toStickyFloat(x));
  unsigned width = to.getIntOrFloatBitWidth();
  if (isa<FloatType>(to))
    return x.toFloat(width);
  return x.isFloat() ? floatToInteger(x, width) : x.toInteger(width);
}

} // namespace tcc
