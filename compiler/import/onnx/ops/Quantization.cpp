// Every quantized op is written as floats between a dequantization and a quantization, in one form
// that `tcc-use-integers` recognizes.

#include "compiler/import/onnx/ops/Quantization.h"

#include "compiler/import/compose/Products.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"
#include "compiler/import/onnx/ops/Blocks.h"
#include "compiler/import/onnx/ops/Norms.h"
#include "compiler/import/onnx/ops/Products.h"
#include "compiler/import/onnx/ops/Windows.h"
#include "dialect/ElementwiseOps.h"

namespace tcc::onnx {
namespace {

/// Which elements share a scale and a zero point, if not all do.
struct Granularity {
  int64_t axis = 1;
  int64_t block = 0;
};

Granularity readGranularity(Node &node) {
  Granularity granularity{node.integer("axis", 1), node.integer("block_size", 0)};
  require(granularity.block >= 0, "'block_size' is negative");
  return granularity;
}

/// Input `i`, a scale or zero point, in a shape that broadcasts to `x`. Zero if it is absent.
Value parameter(Node &node, size_t i, DType dtype, Value x, Granularity granularity) {
  GraphBuilder &g = node.g;
  if (!node.has(i))
    return g.full({}, dtype, 0);
  Value values = g.cast(node.stored(i), dtype);
  if (isOneElement(values))
    return g.reshape(values, {});
  int64_t axis = wrapAxis(granularity.axis, rankOf(x)), extent = extentOf(x, axis).fixed();
  Shape expected{extent};
  if (granularity.block > 0) {
    expected = Shape(shapeOf(x));
    expected[axis] = ceilDiv(extent, granularity.block);
  }
  require(shapeOf(values) == Dims(expected), "input " + llvm::Twine(i) + " must be one number or " +
                                                 formatShape(expected) + ", but is " +
                                                 sizesOf(values).format());
  if (granularity.block == 0)
    return g.alongDim(values, axis, rankOf(x));
  return g.take(values, axis, g.div(g.iota(extent), g.fullInt({}, DType::I64, granularity.block)));
}

/// An i8 is made as a u8 that is 128 higher, which is the form that dot instructions take.
Value toSigned(GraphBuilder &g, Value bytes) {
  return g.cast(g.create<XorOp>(g.cast(bytes, DType::I32), g.fullInt({}, DType::I32, 128)),
                DType::I8);
}

/// The u8 that `toSigned` made this from, or null.
Value unsignedOrigin(Value bytes) {
  auto narrow = bytes.getDefiningOp<CastOp>();
  auto flip = narrow ? narrow.getInput().getDefiningOp<XorOp>() : nullptr;
  auto widen = flip ? flip.getLhs().getDefiningOp<CastOp>() : nullptr;
  bool matches = widen && dtypeOf(bytes) == DType::I8 && dtypeOf(widen) == DType::I32 &&
                 dtypeOf(widen.getInput()) == DType::U8 && widen.getType() == flip.getType() &&
                 getSplat(flip.getRhs()) == 128;
  return matches ? widen.getInput() : Value();
}

Value scaleOf(Node &node, size_t i, Value x, Granularity granularity) {
  require(node.has(i), "input " + llvm::Twine(i) + ", a scale, is missing");
  return parameter(node, i, DType::F32, x, granularity);
}

Value decode(Node &node, Value x, Coding coding, Granularity granularity) {
  GraphBuilder &g = node.g;
  require(isInteger(dtypeOf(x)), "a quantized input must hold integers");
  Value offset = g.create<NegOp>(parameter(node, coding.zeroPoint, DType::F32, x, granularity));
  if (Value origin = unsignedOrigin(x))
    std::tie(x, offset) = std::pair(origin, g.add(offset, -128));
  Value centred = g.add(g.cast(x, DType::F32), offset);
  return g.mul(centred, scaleOf(node, coding.scale, x, granularity));
}

/// Input `i` as f32, by the scale and the zero point that follow it.
Value dequantize(Node &node, size_t i, Granularity granularity = {}) {
  return decode(node, node.stored(i), {i + 1, i + 2}, granularity);
}

Value quantize(GraphBuilder &g, Value x, Value scale, Value zeroPoint, DType dtype) {
  require(dtype == DType::U8 || dtype == DType::I8 || dtype == DType::I16,
          "the quantized type must be uint8, int8 or int16");
  Expr steps = (Expr(g, g.cast(x, DType::F32)) / scale).apply<RoundOp>();
  if (dtype == DType::I16)
    return compose::clamp(steps + zeroPoint, INT16_MIN, INT16_MAX).cast(dtype);
  if (dtype == DType::U8)
    return g.create<SaturateOp>(Value(steps + zeroPoint));
  return toSigned(g, g.create<SaturateOp>(Value(steps + g.add(zeroPoint, 128))));
}

/// Sets the output to `x`, quantized by the scale in input `i` and the zero point after it, whose
/// type it takes.
Value setQuantized(Node &node, Value x, size_t i, DType otherwise, Granularity granularity = {}) {
  Value scale = scaleOf(node, i, x, granularity);
  Value zeroPoint = parameter(node, i + 1, DType::F32, x, granularity);
  DType dtype = node.has(i + 1) ? dtypeOf(node.stored(i + 1)) : otherwise;
  node.setOutput(0, {quantize(node.g, x, scale, zeroPoint, dtype)});
  return {};
}

DType typeAttribute(Node &node, Name name, DType otherwise) {
  int64_t code = node.integer(name, 0);
  return code == 0 ? otherwise : decodeType(code);
}

Value quantizeLinear(Node &node) {
  // The first concerns 8-bit floats, and by the second the division could be less exact.
  node.ignore("saturate");
  node.ignore("precision");
  return setQuantized(node, node.input(0), 1, typeAttribute(node, "output_dtype", DType::U8),
                      readGranularity(node));
}

Value dequantizeLinear(Node &node) {
  Granularity granularity = readGranularity(node);
  Value x = node.operand(0).hasFourBits && granularity.block > 0
                ? dequantizeBlocks(node, 1, wrapAxis(granularity.axis, rankOf(node.stored(0))),
                                   granularity.block)
                : dequantize(node, 0, granularity);
  node.setResultAs(typeAttribute(node, "output_dtype", dtypeOf(node.stored(1))), x);
  return {};
}

struct Quantized {
  Value bytes, scale, zeroPoint;
};

Quantized quantizeByRange(GraphBuilder &g, Value x) {
  x = g.cast(x, DType::F32);
  auto extreme = [&](Reduction kind) {
    Value all = g.reshape(g.reduce(kind, x, identityPermutation(rankOf(x))), {});
    return Expr(g, g.combine(kind, all, g.scalar(x, 0)));
  };
  Expr low = extreme(Reduction::Min), range = extreme(Reduction::Max) - low;
  Expr scale = range.equals(0).select(1, range / 255);
  Value zeroPoint = g.create<SaturateOp>(Value(-low / scale));
  return {quantize(g, x, scale, g.cast(zeroPoint, DType::F32), DType::U8), scale, zeroPoint};
}

Value quantizeDynamically(Node &node) {
  auto [bytes, scale, zeroPoint] = quantizeByRange(node.g, node.floatExpr(0));
  node.setOutput(0, {bytes});
  node.setOutput(1, {scale});
  node.setOutput(2, {zeroPoint});
  return {};
}

/// Input `i`, whose unit is the product of the scales in inputs 1 and 4. Null if it is absent.
Value dequantizeBias(Node &node, size_t i) {
  GraphBuilder &g = node.g;
  auto scale = [&](size_t j) {
    return g.reshape(g.cast(node.stored(j), DType::F32), countOf(node.stored(j)));
  };
  return node.has(i) ? g.mul(g.cast(node.stored(i), DType::F32), g.mul(scale(1), scale(4)))
                     : Value();
}

Value quantizedConvolution(Node &node) {
  Value x = dequantize(node, 0), weight = dequantize(node, 3, {0});
  return setQuantized(node, convolutionOf(node, x, weight, dequantizeBias(node, 8)), 6, DType::U8);
}

Value quantizedMatmul(Node &node) {
  Value a = dequantize(node, 0, {-2}), b = dequantize(node, 3, {-1});
  return setQuantized(node, compose::matmul(node.g, a, b), 6, DType::U8, {-2});
}

Value quantizedGemm(Node &node) {
  Value a = transposeIf(node, "transA", dequantize(node, 0));
  Value b = transposeIf(node, "transB", dequantize(node, 3, {node.flag("transB") ? 0 : 1}));
  double alpha = node.real("alpha", 1);
  Value y = compose::gemm(node.g, a, b, dequantizeBias(node, 6), alpha, alpha);
  return node.has(7) ? setQuantized(node, y, 7, dtypeOf(node.stored(0))) : y;
}

Value quantizedGlobalAverage(Node &node) {
  Value x = dequantize(node, 0);
  require(rankOf(x) >= 3, "the input must have a rank of at least 3");
  Shape dims = identityPermutation(rankOf(x));
  dims.erase(node.flag("channels_last") ? dims.end() - 1 : dims.begin() + 1);
  return setQuantized(node, node.g.mean(x, Dims(dims).drop_front()), 3, dtypeOf(node.stored(0)));
}

Value quantizedAveragePool(Node &node) {
  GraphBuilder &g = node.g;
  Shape order = identityPermutation(rankOf(node.inputOfRank(0, 3)));
  if (node.flag("channels_last"))
    std::rotate(order.begin() + 1, order.end() - 1, order.end());
  Value y = averagePoolOf(node, g.transpose(dequantize(node, 0), order));
  return setQuantized(node, g.transpose(y, invertPermutation(order)), 3, dtypeOf(node.stored(0)));
}

Value quantizedSoftmax(Node &node) {
  Value y = softmaxOf(node, dequantize(node, 0), node.integer("opset"));
  return setQuantized(node, y, 3, dtypeOf(node.stored(0)));
}

Value quantizedWhere(Node &node) {
  Value y = node.g.where(node.input(0), dequantize(node, 1), dequantize(node, 4));
  return setQuantized(node, y, 7, dtypeOf(node.stored(1)));
}

Value quantizedConcat(Node &node) {
  llvm::SmallVector<Value> parts{dequantize(node, 2)};
  for (size_t i = 5; i < node.inputCount(); i += 3)
    parts.push_back(dequantize(node, i));
  return setQuantized(node, node.g.concat(parts, node.axis(rankOf(parts[0]))), 0, DType::U8);
}

Value bytesInput(Node &node, size_t i) {
  Value x = node.stored(i);
  require(dtypeOf(x) == DType::U8 || dtypeOf(x) == DType::I8,
          "input " + llvm::Twine(i) + " must be uint8 or int8");
  return x;
}

/// f64 holds these sums exactly.
Value integerConvolution(Node &node) {
  auto centred = [&](size_t i) {
    Value x = node.g.cast(bytesInput(node, i), DType::F64);
    return node.g.sub(x, parameter(node, 2 + i, DType::F64, x, {0}));
  };
  Value x = centred(0);
  node.setOutput(0, {node.g.cast(convolutionOf(node, x, centred(1), {}), DType::I32)});
  return {};
}

/// A matrix of bytes, with a zero point in i32 that broadcasts to it.
struct Factor {
  Value bytes, zeroPoint;
};

/// Input 0 or 1, whose zero points may run along its rows or its columns respectively.
Factor readFactor(Node &node, size_t i, size_t zeroPoint) {
  Value x = bytesInput(node, i);
  require(rankOf(x) >= 2, "input " + llvm::Twine(i) + " must have a rank of at least 2");
  bool isShaped = node.has(zeroPoint) && rankOf(node.stored(zeroPoint)) > 1;
  return {x, isShaped ? node.g.cast(node.stored(zeroPoint), DType::I32)
                      : parameter(node, zeroPoint, DType::I32, x, {i == 0 ? -2 : -1})};
}

/// (a - p)(b - q) is ab - p sum(b) - q sum(a - p), where a is made unsigned and b signed.
Value integerProduct(GraphBuilder &g, Factor left, Factor right) {
  auto as = [&](DType wanted, Factor factor) {
    if (dtypeOf(factor.bytes) == wanted)
      return factor;
    int shift = wanted == DType::U8 ? 128 : -128;
    return Factor{g.cast(g.add(g.cast(factor.bytes, DType::I32), shift), wanted),
                  g.add(factor.zeroPoint, shift)};
  };
  auto [a, p] = as(DType::U8, left);
  auto [b, q] = as(DType::I8, right);
  Value y = g.matmul(a, b);
  y = g.sub(y, g.mul(p, g.reduce(Reduction::Sum, g.cast(b, DType::I32), rankOf(b) - 2)));
  std::optional<HostTensor> known = g.tryEvaluate(q);
  if (!known || llvm::any_of(known->toIntegers(), [](int64_t zero) { return zero != 0; }))
    y = g.sub(y,
              g.mul(q, g.reduce(Reduction::Sum, g.sub(g.cast(a, DType::I32), p), rankOf(a) - 1)));
  return y;
}

Value integerMatmul(Node &node) {
  Factor left = readFactor(node, 0, 2);
  node.setOutput(0, {integerProduct(node.g, left, readFactor(node, 1, 3))});
  return {};
}

/// The product of `left`, in units of `scale`, with input 1.
Value productWithInput(Node &node, Factor left, Value scale, Coding coding) {
  GraphBuilder &g = node.g;
  Factor right = readFactor(node, 1, coding.zeroPoint);
  Value unit = g.mul(scale, scaleOf(node, coding.scale, right.bytes, {-1}));
  return g.mul(g.cast(integerProduct(g, left, right), DType::F32), unit);
}

Value withBias(Node &node, Value y, size_t i) {
  return node.has(i) ? node.g.add(y, node.input(i)) : y;
}

Value dynamicMatmul(Node &node) {
  node.inputOfRank(0, 2);
  auto [bytes, scale, zeroPoint] = quantizeByRange(node.g, node.floatExpr(0));
  Factor left{bytes, node.g.cast(zeroPoint, DType::I32)};
  return withBias(node, productWithInput(node, left, scale, {2, 3}), 4);
}

} // namespace

Value dequantize(Node &node, Value x, Coding coding) { return decode(node, x, coding, {-1}); }

Value roundToBytes(GraphBuilder &g, Value x) {
  auto [bytes, scale, zeroPoint] = quantizeByRange(g, x);
  return g.mul(g.sub(g.cast(bytes, DType::F32), g.cast(zeroPoint, DType::F32)), scale);
}

Value scaledProduct(Node &node, Coding left, Coding right) {
  Factor factor = readFactor(node, 0, left.zeroPoint);
  return productWithInput(node, factor, scaleOf(node, left.scale, factor.bytes, {-2}), right);
}

void addQuantizationOps(OpTable &ops) {
  ops.add("DynamicQuantizeLinear", quantizeDynamically);
  ops.add("QLinearConv", quantizedConvolution);
  ops.add("QLinearMatMul", quantizedMatmul);
  ops.add("ConvInteger", integerConvolution);
  ops.add("MatMulInteger", integerMatmul);
  const std::string contrib = "com.microsoft.";
  for (const std::string &domain : {std::string(), contrib}) {
    ops.add(domain + "QuantizeLinear", quantizeLinear);
    ops.add(domain + "DequantizeLinear", dequantizeLinear);
  }

  ops.add(contrib + "QGemm", quantizedGemm);
  ops.add(contrib + "DynamicQuantizeMatMul", dynamicMatmul);
  ops.add(contrib + "MatMulIntegerToFloat",
          [](Node &node) { return withBias(node, scaledProduct(node, {2, 4}, {3, 5}), 6); });
  ops.add(contrib + "QLinearAveragePool", quantizedAveragePool);
  ops.add(contrib + "QLinearSoftmax", quantizedSoftmax);
  ops.add(contrib + "QLinearWhere", quantizedWhere);
  ops.add(contrib + "QLinearConcat", quantizedConcat);
  ops.add(contrib + "QLinearGlobalAveragePool", quantizedGlobalAverage);
  for (auto [name, kind] :
       {std::pair("QLinearAdd", Reduction::Sum), {"QLinearMul", Reduction::Product}})
    ops.add(contrib + name, [kind](Node &node) {
      Value first = dequantize(node, 0), y = node.g.combine(kind, first, dequantize(node, 3));
      return setQuantized(node, y, 6, dtypeOf(node.stored(0)));
    });
  ops.add(contrib + "QLinearSigmoid", [](Node &node) {
    return setQuantized(node, node.g.create<SigmoidOp>(dequantize(node, 0)), 3,
                        dtypeOf(node.stored(0)));
  });
  ops.add(contrib + "QLinearLeakyRelu", [](Node &node) {
    Value y = Expr(node.g, dequantize(node, 0)).apply<LeakyReluOp>(node.real("alpha", 0.01F));
    return setQuantized(node, y, 3, dtypeOf(node.stored(0)));
  });
}

} // namespace tcc::onnx
