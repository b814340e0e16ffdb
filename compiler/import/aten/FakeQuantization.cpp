#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Training.h"

namespace tcc::aten {
namespace {

struct Rounded {
  Expr value;
  /// Where the value was not clamped, and so has a gradient.
  Expr inRange;
};

/// `scale` and `zeroPoint` are f32, as they are in PyTorch for tensors of any type.
Rounded fakeQuantize(const Call &c, Expr scale, Expr zeroPoint, bool hasWholeZeroPoint = true) {
  double low = c.integer("quant_min"), high = c.integer("quant_max");
  require(isFloat(c.self().dtype()), "the input must hold floats");
  require(low <= high, "quant_min is greater than quant_max");
  Expr x = c.floats("self");
  zeroPoint = zeroPoint.cast(x.dtype());
  Expr scaled = x * compose::reciprocal(scale).cast(x.dtype());
  Expr steps = hasWholeZeroPoint ? scaled.apply<RoundOp>() + zeroPoint
                                 : (scaled + zeroPoint).apply<RoundOp>();
  Expr inRange = (steps >= low) & (steps <= high);
  // A NaN becomes the lowest step.
  Expr clamped = (steps >= low).select(steps.apply<MinimumOp>(high), low);
  Expr value = ((clamped - zeroPoint).cast(DType::F32) * scale).cast(x.dtype());
  return {compose::withDerivatives(value, {{x, inRange.cast(x.dtype())}}), inRange};
}

Rounded perTensor(const Call &c) {
  auto scalar = [&](llvm::StringRef name) {
    return Expr(c.g, c.g.reshape(c.operand(name, DType::F32), {}));
  };
  return fakeQuantize(c, scalar("scale"), scalar("zero_point"));
}

Rounded perChannel(const Call &c) {
  require(c.self().rank() > 0, "a scalar has no channels");
  int64_t axis = c.dim("axis"), channels = c.self().sizes()[axis].fixed();
  auto alongAxis = [&](llvm::StringRef name) {
    require(c.tensor(name).shape() == Dims(channels),
            "the " + name + " needs one value for each of " + llvm::Twine(channels) + " channels");
    return Expr(c.g, c.g.alongDim(c.operand(name, DType::F32), axis, c.self().rank()));
  };
  return fakeQuantize(c, alongAxis("scale"), alongAxis("zero_point"),
                      !isFloat(c.tensor("zero_point").dtype()));
}

Object valueOf(const Call &c, Rounded rounded) { return c.result(rounded.value, c.self().dtype()); }

Object withMask(const Call &c, Rounded rounded) {
  return Object::List{valueOf(c, rounded), c.result(rounded.inRange, DType::Bool)};
}

Object perTensorIfEnabled(const Call &c) {
  Expr isOff = Expr(c.g, c.g.reshape(c.value("fake_quant_enabled"), {})).equals(0);
  Rounded rounded = perTensor(c);
  return withMask(c, {isOff.select(c.value("self"), rounded.value), isOff | rounded.inRange});
}

} // namespace

void addFakeQuantizationOps(Table &table) {
  table.startFamily("Fake quantization", ResultOrder::LikeArguments);
  for (bool hasMask : {false, true}) {
    std::string head = hasMask ? "_affine_cachemask" : "_affine";
    head += "(self, scale, zero_point, ";
    auto *results = hasMask ? withMask : valueOf;
    table.add("fake_quantize_per_tensor" + head + "quant_min, quant_max)",
              [=](const Call &c) { return results(c, perTensor(c)); });
    table.add("fake_quantize_per_channel" + head + "axis, quant_min, quant_max)",
              [=](const Call &c) { return results(c, perChannel(c)); });
  }
  table.add("_fake_quantize_per_tensor_affine_cachemask_tensor_qparams(self, scale, zero_point, "
            "fake_quant_enabled, quant_min, quant_max)",
            perTensorIfEnabled);
}

} // namespace tcc::aten
