#include "compiler/export/GraphWriter.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"
#include "dialect/PoolOps.h"
#include "dialect/ReduceOps.h"

using namespace mlir;

namespace tcc::onnx {
namespace {

/// Narrow floats are widened, and bytes go to the op for integers.
Id writeProduct(GraphWriter &w, Operation *op, const std::string &name,
                ArrayRef<Setting> settings = {}) {
  bool ofBytes = elementSize(dtypeOf(op->getOperand(0))) == 1;
  DType dtype = dtypeOf(op->getResult(0));
  auto inputs = llvm::map_to_vector(op->getOperands(),
                                    [&](Value x) { return ofBytes ? w.of(x) : w.as(x, dtype); });
  return w.node(name + (ofBytes ? "Integer" : ""), inputs, settings);
}

template <typename Op>
std::vector<Setting> windowOf(Op op, Dims kernel, Dims padding) {
  return {{"kernel_shape", Shape(kernel)},
          {"strides", Shape(op.getStride())},
          {"dilations", Shape(op.getDilation())},
          {"pads", Shape(padding)}};
}

template <typename Op>
std::vector<Setting> convolutionOf(Op op, Dims padding) {
  std::vector<Setting> settings =
      windowOf(op, sizesOf(op.getWeight()).takeBack(2).fixed(), padding);
  settings.push_back({"group", op.getGroups()});
  return settings;
}

Id writeConv2d(GraphWriter &w, Conv2dOp op) {
  return writeProduct(w, op, "Conv", convolutionOf(op, op.getPadding()));
}

Id writeConvTranspose2d(GraphWriter &w, ConvTranspose2dOp op) {
  Shape padding(op.getPadding()), extra;
  for (int64_t &after : MutableArrayRef(padding).take_back(2))
    after += extra.emplace_back(std::max<int64_t>(-after, 0));
  std::vector<Setting> settings = convolutionOf(op, padding);
  settings.push_back({"output_padding", extra});
  return writeProduct(w, op, "ConvTranspose", settings);
}

Id writeMatmul(GraphWriter &w, MatmulOp op) { return writeProduct(w, op, "MatMul"); }

Id writeLinear(GraphWriter &w, LinearOp op) {
  if (rankOf(op) == 2 && isFloat(dtypeOf(op)))
    return writeProduct(w, op, "Gemm", {{"transB", 1}});
  Id product = w.node("MatMul", {w.of(op.getInput()), w.node("Transpose", w.of(op.getWeight()))});
  return op.getBias() ? w.node("Add", {product, w.of(op.getBias())}) : product;
}

Id attend(GraphWriter &w, Operation *op, double scale, ArrayRef<Id> mask, int64_t isCausal) {
  w.opset = 23;
  auto inputs =
      llvm::map_to_vector(op->getOperands().take_front(3), [&](Value x) { return w.of(x); });
  llvm::append_range(inputs, mask);
  return w.node("Attention", inputs,
                {{"scale", static_cast<float>(scale)}, {"is_causal", isCausal}});
}

Id writeCausalAttention(GraphWriter &w, CausalAttentionOp op) {
  return attend(w, op, op.getScale(), {}, 1);
}

/// ONNX leaves open what a query gives that may attend nowhere.
Id writeAttention(GraphWriter &w, AttentionOp op) {
  if (!op.getMask())
    return attend(w, op, op.getScale(), {}, 0);
  DType dtype = dtypeOf(op), maskType = dtypeOf(op.getMask());
  Id mask = w.of(op.getMask()), zero = w.scalar(dtype, 0);
  Id most = w.node("ReduceMax", {w.cast(mask, maskType, dtype), w.integers(-1)});
  Id isBlind = w.node("Equal", {most, maskType == DType::Bool ? zero : w.scalar(dtype, -INFINITY)});
  return w.node("Where", {isBlind, zero, attend(w, op, op.getScale(), mask, 0)});
}

Id writeBatchNorm(GraphWriter &w, BatchNormOp op) {
  return w.node("BatchNormalization",
                {w.of(op.getInput()), w.of(op.getWeight()), w.of(op.getBias()), w.of(op.getMean()),
                 w.of(op.getVariance())},
                {{"epsilon", static_cast<float>(op.getEps())}});
}

/// If `x` goes only into an `Op` with a constant of this shape, moves it on and returns that
/// constant.
template <typename Op>
Value absorb(SmallVectorImpl<Value> &x, const Sizes &shape) {
  auto user = x.back().hasOneUse() ? dyn_cast<Op>(*x.back().user_begin()) : nullptr;
  if (!user || !getConstant(user.getRhs()) || sizesOf(user.getRhs()) != shape)
    return nullptr;
  x.push_back(user);
  return user.getRhs();
}

Id writeNormalize(GraphWriter &w, NormalizeOp op) {
  Sizes shape = sizesOf(op).takeBack(op.getDims().size());
  SmallVector<Value> results{op};
  Value scale = absorb<MulOp>(results, shape), shift = absorb<AddOp>(results, shape);
  std::vector<Id> inputs = {w.of(op.getInput()),
                            scale ? w.of(scale) : w.expand(w.scalar(dtypeOf(op), 1), shape)};
  if (shift)
    inputs.push_back(w.of(shift));
  Id result = w.node("LayerNormalization", inputs,
                     {{"axis", -std::ssize(shape)}, {"epsilon", static_cast<float>(op.getEps())}});
  for (Value value : results)
    w.bind(value, result);
  return {};
}

Id writeSoftmax(GraphWriter &w, SoftmaxOp op) {
  Id x = w.of(op.getInput()), result = w.node("Softmax", x, {{"axis", op.getDim()}});
  if (!op.getSafe())
    return result;
  Id most = w.node("ReduceMax", {x, w.integers(op.getDim())});
  return w.node("Where", {w.node("Equal", {most, w.scalar(dtypeOf(op), -INFINITY)}),
                          w.scalar(dtypeOf(op), 0), result});
}

Id writeLogSoftmax(GraphWriter &w, LogSoftmaxOp op) {
  return w.node("LogSoftmax", w.of(op.getInput()), {{"axis", op.getDim()}});
}

/// ONNX pools only floats, and runtimes want less padding than a window has taps.
template <typename Op>
Id pool(GraphWriter &w, Op op, const char *name, double border, std::vector<Setting> settings) {
  DType dtype = isFloat(dtypeOf(op)) ? dtypeOf(op) : DType::F64;
  Id x = w.as(op.getInput(), dtype);
  Shape padding(op.getPadding());
  if (op.getCeilMode() || *llvm::max_element(padding) >= *llvm::min_element(op.getKernel())) {
    Sizes amounts = {0,
                     0,
                     padding[0],
                     padding[1],
                     0,
                     0,
                     larger(op.getWindow(0).excess(), 0),
                     larger(op.getWindow(1).excess(), 0)};
    x = w.node("Pad", {x, w.extents(amounts), w.scalar(dtype, border)});
    padding.assign(4, 0);
  }
  llvm::append_range(settings, windowOf(op, op.getKernel(), padding));
  return w.node(name, x, settings);
}

Id writeMaxPool2d(GraphWriter &w, MaxPool2dOp op) {
  Id result = pool(w, op, "MaxPool", -INFINITY, {});
  return isFloat(dtypeOf(op)) ? result : w.cast(result, DType::F64, dtypeOf(op));
}

Id writeSumPool2d(GraphWriter &w, SumPool2dOp op) {
  DType dtype = isFloat(dtypeOf(op)) ? dtypeOf(op) : DType::F64;
  Id sums = w.node("Mul", {pool(w, op, "AveragePool", 0, {{"count_include_pad", 1}}),
                           w.scalar(dtype, static_cast<double>(product(op.getKernel())))});
  return isFloat(dtypeOf(op)) ? sums : w.cast(w.node("Round", {sums}), dtype, dtypeOf(op));
}

Id writeAvgPool2d(GraphWriter &w, AvgPool2dOp op) {
  return pool(w, op, "AveragePool", 0, {{"count_include_pad", int64_t{op.getCountIncludePad()}}});
}

Id writeAdaptiveAvgPool2d(GraphWriter &w, AdaptiveAvgPool2dOp op) {
  return w.node("GlobalAveragePool", w.of(op.getInput()));
}

Id writeReduce(GraphWriter &w, ReduceOp op) {
  constexpr std::array names = {"ReduceSum", "ReduceProd", "ReduceMax", "ReduceMin"};
  DType dtype = computedType(dtypeOf(op));
  Id x = w.as(op.getInput(), dtype);
  if (!op.getDims().empty())
    x = w.node(names[static_cast<size_t>(op.getKind())], {x, w.integers(op.getDims())});
  // The maximum of no bools is the least integer.
  return dtypeOf(op) == DType::Bool ? w.node("Greater", {x, w.scalar(dtype, 0)})
                                    : w.cast(x, dtype, dtypeOf(op));
}

Id writeArgReduce(GraphWriter &w, ArgReduceOp op) {
  return w.node(op.getKind() == Reduction::Max ? "ArgMax" : "ArgMin",
                w.as(op.getInput(), computedType(dtypeOf(op.getInput()))), {{"axis", op.getDim()}});
}

Id writeScan(GraphWriter &w, ScanOp op) {
  DType dtype = isFloat(dtypeOf(op)) ? DType::F64 : computedType(dtypeOf(op));
  return w.cast(w.node("CumSum", {w.as(op.getInput(), dtype), w.extentAsScalar(op.getDim())}),
                dtype, dtypeOf(op));
}

} // namespace

void addLayerNodes(NodeWriters &writers) {
  writers.add<Conv2dOp>(writeConv2d);
  writers.add<ConvTranspose2dOp>(writeConvTranspose2d);
  writers.add<MatmulOp>(writeMatmul);
  writers.add<LinearOp>(writeLinear);
  writers.add<AttentionOp>(writeAttention);
  writers.add<CausalAttentionOp>(writeCausalAttention);
  writers.add<BatchNormOp>(writeBatchNorm);
  writers.add<NormalizeOp>(writeNormalize);
  writers.add<SoftmaxOp>(writeSoftmax);
  writers.add<LogSoftmaxOp>(writeLogSoftmax);
  writers.add<MaxPool2dOp>(writeMaxPool2d);
  writers.add<SumPool2dOp>(writeSumPool2d);
  writers.add<AvgPool2dOp>(writeAvgPool2d);
  writers.add<AdaptiveAvgPool2dOp>(writeAdaptiveAvgPool2d);
  writers.add<ReduceOp>(writeReduce);
  writers.add<ArgReduceOp>(writeArgReduce);
  writers.add<ScanOp>(writeScan);
}

} // namespace tcc::onnx
