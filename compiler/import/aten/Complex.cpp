#include "compiler/import/aten/Complex.h"

#include "compiler/import/aten/Families.h"
#include "runtime/support/Text.h"

using llvm::StringRef;
using tcc::compose::Complex;

namespace tcc::aten {
namespace {

bool isOrHoldsComplex(const Object &x) {
  return x.isList() ? llvm::any_of(x.asList(), isOrHoldsComplex) : x.isComplex();
}

/// In a list of tensors, a real one counts as complex.
Object partOf(GraphBuilder &g, const Object &x, bool imaginary) {
  if (x.isComplex())
    return imaginary ? x.asComplex().imaginary : x.asComplex().real;
  if (!isOrHoldsComplex(x))
    return x;
  Object::List list;
  for (const Object &element : x.asList())
    list.push_back(imaginary && element.isTensor() ? Table::get().call(g, "zeros_like", {{element}})
                                                   : partOf(g, element, imaginary));
  return list;
}

Object join(const Object &real, const Object &imaginary) {
  if (!real.isList())
    return ComplexTensor{real.asTensor(), imaginary.asTensor()};
  Object::List list;
  for (auto [a, b] : llvm::zip(real.asList(), imaginary.asList()))
    list.push_back(join(a, b));
  return list;
}

/// The first two arguments, in the type that they meet in.
std::pair<Complex, Complex> operandsOf(const Call &c, StringRef first = "self",
                                       StringRef second = "other") {
  DType dtype = resultType({partOf(c.g, c[first], false), partOf(c.g, c[second], false)});
  return {partsOf(c.g, c[first], dtype), partsOf(c.g, c[second], dtype)};
}

Value imaginaryOrZero(GraphBuilder &g, Complex x) {
  return x.imaginary ? x.imaginary : g.scalar(x.real, 0);
}

Complex conjugate(GraphBuilder &g, Complex x) {
  return {x.real, x.imaginary ? g.create<NegOp>(x.imaginary) : Value()};
}

Object sum(const Call &c, double ownSign, double otherSign) {
  auto [a, b] = operandsOf(c);
  auto combine = [&](Value x, Value y) {
    return Expr(c.g, x) * ownSign + Expr(c.g, y) * otherSign;
  };
  return objectOf(
      c.g, {combine(a.real, b.real), combine(imaginaryOrZero(c.g, a), imaginaryOrZero(c.g, b))});
}

Complex divide(GraphBuilder &g, Complex a, Complex b) {
  if (!b.imaginary)
    return a.map([&](Value part) { return g.div(part, b.real); });
  // Dividing twice keeps the square of the length from overflowing.
  Value length = compose::hypotenuse({g, b.real}, {g, b.imaginary});
  return divide(g, compose::multiply(g, a, conjugate(g, divide(g, b, {length}))), {length});
}

Object matrixProduct(const Call &c) {
  auto [a, b] = operandsOf(c, "self", c.has("other") ? "other" : "mat2");
  require(a.imaginary && b.imaginary, "both matrices must be complex");
  auto times = [&](Value x, Value y) {
    return Expr(c.g, c.invoke("matmul", {Tensor(c.g, x), Tensor(c.g, y)}).asTensor().read());
  };
  return objectOf(c.g, {times(a.real, b.real) - times(a.imaginary, b.imaginary),
                        times(a.real, b.imaginary) + times(a.imaginary, b.real)});
}

Object polar(Expr length, Expr angle) {
  return objectOf(length.builder(), {length * angle.apply<CosOp>(), length * angle.apply<SinOp>()});
}

Expr realOf(const Call &c) { return {c.g, partsOf(c.g, c["self"]).real}; }
Expr imaginaryOf(const Call &c) { return {c.g, imaginaryOrZero(c.g, partsOf(c.g, c["self"]))}; }
Expr lengthOf(const Call &c) { return compose::hypotenuse(realOf(c), imaginaryOf(c)); }
Expr angleOf(const Call &c) { return compose::atan2(imaginaryOf(c), realOf(c)); }

/// Only for the types that c10::ScalarType numbers 9 and 10.
std::optional<DType> partType(const Object &dtype) {
  if (!dtype.isInt() || (dtype.asInt() != 9 && dtype.asInt() != 10))
    return std::nullopt;
  return dtype.asInt() == 9 ? DType::F32 : DType::F64;
}

void addArithmetic(Table &table) {
  table.addComplex("add(self, other, alpha=1)",
                   [](const Call &c) { return sum(c, 1, c.real("alpha")); });
  table.addComplex("sub(self, other, alpha=1)",
                   [](const Call &c) { return sum(c, 1, -c.real("alpha")); });
  table.addComplex("rsub(self, other, alpha=1)",
                   [](const Call &c) { return sum(c, -c.real("alpha"), 1); });
  table.addComplex("mul(self, other)", [](const Call &c) {
    auto [a, b] = operandsOf(c);
    return objectOf(c.g, compose::multiply(c.g, a, b));
  });
  table.addComplex("div|true_divide(self, other)", [](const Call &c) {
    auto [a, b] = operandsOf(c);
    return objectOf(c.g, divide(c.g, a, b));
  });
  table.addComplex("reciprocal(self)",
                   [](const Call &c) { return c.invoke("div", {1, c["self"]}); });
  table.addComplex("square(self)",
                   [](const Call &c) { return c.invoke("mul", {c["self"], c["self"]}); });
  table.addComplex("pow(self, number exponent)", [](const Call &c) {
    double exponent = c.real("exponent");
    return exponent == 2 ? c.invoke("square", {c["self"]})
                         : polar(compose::power(lengthOf(c), realOf(c).like(exponent)),
                                 angleOf(c) * exponent);
  });
  table.addComplex("sqrt(self)", [](const Call &c) { return c.invoke("pow", {c["self"], 0.5}); });
  table.addComplex("exp(self)",
                   [](const Call &c) { return polar(realOf(c).apply<ExpOp>(), imaginaryOf(c)); });
  table.addComplex("log(self)", [](const Call &c) {
    return objectOf(c.g, {lengthOf(c).apply<LogOp>(), angleOf(c)});
  });
  table.addComplex("abs(self)", lengthOf);
  table.addComplex("angle(self)", angleOf);
  table.addComplex("matmul(self, other)", matrixProduct);
  table.addComplex("mm|bmm(self, mat2)", matrixProduct);
  table.addComplex("where(condition, self, other)", [](const Call &c) {
    auto [a, b] = operandsOf(c);
    Expr holds = c.operand("condition", DType::Bool);
    return objectOf(c.g, {holds.select(a.real, b.real),
                          holds.select(imaginaryOrZero(c.g, a), imaginaryOrZero(c.g, b))});
  });
}

} // namespace

bool hasComplex(const Arguments &arguments) {
  return llvm::any_of(arguments.positional, isOrHoldsComplex) ||
         llvm::any_of(llvm::make_second_range(arguments.named), isOrHoldsComplex);
}

Object callOnParts(GraphBuilder &g, StringRef op, const Arguments &arguments) {
  auto callOn = [&](bool imaginary) {
    Arguments own = arguments;
    for (Object &argument : own.positional)
      argument = partOf(g, argument, imaginary);
    for (auto &[name, argument] : own.named)
      argument = partOf(g, argument, imaginary);
    return Table::get().call(g, op, own);
  };
  if (llvm::is_contained(
          {"size", "sym_size", "dim", "numel", "sym_numel", "_assert_tensor_metadata"}, op))
    return callOn(false);
  require(llvm::is_contained({"view",
                              "reshape",
                              "_unsafe_view",
                              "flatten",
                              "unflatten",
                              "squeeze",
                              "unsqueeze",
                              "expand",
                              "permute",
                              "transpose",
                              "t",
                              "movedim",
                              "slice",
                              "select",
                              "narrow",
                              "split",
                              "split_with_sizes",
                              "chunk",
                              "unbind",
                              "cat",
                              "stack",
                              "flip",
                              "roll",
                              "repeat",
                              "index",
                              "index_select",
                              "gather",
                              "clone",
                              "contiguous",
                              "detach",
                              "alias",
                              "neg",
                              "sum",
                              "mean",
                              "cumsum",
                              "zeros_like",
                              "fft_fftshift",
                              "fft_ifftshift",
                              "resolve_conj"},
                             op),
          "the op " + quote(op) + " is not supported for complex tensors");
  return join(callOn(false), callOn(true));
}

Complex partsOf(GraphBuilder &g, const Object &x, std::optional<DType> dtype) {
  Object real = partOf(g, x, false);
  DType type = computeType(floatType(dtype.value_or(resultType(real))));
  return {toValue(g, real, type),
          x.isComplex() ? toValue(g, x.asComplex().imaginary, type) : Value()};
}

Object objectOf(GraphBuilder &g, Complex x) {
  Value imaginary = imaginaryOrZero(g, x);
  std::optional<Sizes> shape = broadcastSizes(sizesOf(x.real), sizesOf(imaginary));
  require(shape.has_value(), "the real and the imaginary parts differ in shape");
  return ComplexTensor{{g, g.broadcast(x.real, *shape)}, {g, g.broadcast(imaginary, *shape)}};
}

void addComplexOps(Table &table) {
  table.startFamily("Complex numbers");
  table.add("complex(real, imag)",
            [](const Call &c) { return objectOf(c.g, {c.floats("real"), c.floats("imag")}); });
  table.add("polar(abs, angle)",
            [](const Call &c) { return polar(c.floats("abs"), c.floats("angle")); });
  table.add("view_as_complex(self)", [](const Call &c) {
    require(c.self().rank() > 0 && assumeEqual(c.self().sizes().back(), 2),
            "the last extent must be 2");
    return join(c.invoke("select", {c["self"], -1, 0}), c.invoke("select", {c["self"], -1, 1}));
  });
  table.add("real|conj|_conj|conj_physical|resolve_conj(self)",
            [](const Call &c) { return c["self"]; });
  table.add("angle(self)", [](const Call &c) {
    return compose::atan2(c.floats("self").like(0), c.floats("self") + 0);
  });
  table.add("imag|view_as_real(self)", [](const Call &c) { return c["self"].asComplex(); });

  table.addComplex("real(self)", [](const Call &c) { return c["self"].asComplex().real; });
  table.addComplex("imag(self)", [](const Call &c) { return c["self"].asComplex().imaginary; });
  table.addComplex("view_as_real(self)", [](const Call &c) {
    const ComplexTensor &x = c["self"].asComplex();
    Tensor pairs = c.invoke("stack", {Object::List{x.real, x.imaginary}, -1}).asTensor();
    pairs.forbidWrites("a view of a complex tensor as pairs cannot be changed in place");
    return pairs;
  });
  table.addComplex("conj|_conj|conj_physical(self)", [](const Call &c) {
    return objectOf(c.g, conjugate(c.g, partsOf(c.g, c["self"])));
  });
  table.addComplex("is_complex(self)", [](const Call &) { return true; });
  table.addComplex("to|_to_copy(self, dtype=None, non_blocking=False, copy=False)",
                   [](const Call &c) {
                     if (c.has("dtype") && !partType(c["dtype"]))
                       return c.invoke("to", {c["self"].asComplex().real, c["dtype"]});
                     return objectOf(c.g, partsOf(c.g, c["self"], partType(c["dtype"])));
                   });
  auto pad = [](const Call &c) {
    auto part = [&](bool imaginary, const Object &value) {
      return c.invoke("pad", {partOf(c.g, c["self"], imaginary), c["pad"],
                              c.has("mode") ? c["mode"] : "constant", value});
    };
    return join(part(false, c["value"]), part(true, {}));
  };
  table.addComplex("pad(self, pad, mode='constant', value=None)", pad);
  table.addComplex("constant_pad_nd(self, pad, value=0)", pad);
  addArithmetic(table);
}

} // namespace tcc::aten
