#include "compiler/export/Preparation.h"

#include "compiler/export/GraphWriter.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"
#include "dialect/PoolOps.h"
#include "dialect/ReduceOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tcc::onnx {
namespace {

/// Its scale is a float, which both factors take the root of.
template <typename Op>
bool suitsAttention(Op op) {
  return dtypeOf(op) == DType::F32 && op.getScale() > 0;
}

bool suitsNode(Operation *op) {
  return TypeSwitch<Operation *, bool>(op)
      .Case<AttentionOp, CausalAttentionOp>([](auto x) { return suitsAttention(x); })
      .Case([](PadOp x) {
        return dtypeOf(x) == computedType(dtypeOf(x)) && elementSize(dtypeOf(x)) > 2 &&
               llvm::all_of(x.getLow().followedBy(x.getHigh()),
                            [](Extent n) { return n.least() >= 0; });
      })
      .Case([](ConvTranspose2dOp x) {
        Dims padding = x.getPadding();
        return padding[0] >= 0 && padding[1] >= 0 && -padding[2] < x.getStride()[0] &&
               -padding[3] < x.getStride()[1];
      })
      .Case([](AvgPool2dOp x) {
        return !x.getCeilMode() &&
               *llvm::max_element(x.getPadding()) < *llvm::min_element(x.getKernel());
      })
      .Case([](AdaptiveAvgPool2dOp x) { return x.getSize() == Sizes{1, 1}; })
      .Case([](BatchNormOp x) { return dtypeOf(x) == DType::F32; })
      .Case([](NormalizeOp x) {
        auto count = std::ssize(x.getDims());
        return dtypeOf(x) == DType::F32 && count > 0 &&
               *llvm::min_element(x.getDims()) == rankOf(x) - count;
      })
      .Default([](Operation *x) { return NodeWriters::all().find(x) != nullptr; });
}

Value decomposeUnsuited(TensorBuilder &b, Operation *op) {
  auto composite = dyn_cast<Decomposable>(op);
  return composite && !suitsNode(op) ? composite.decompose(b) : nullptr;
}

/// ONNX's Attention takes one batch and one count of heads, and a mask with every query and key.
Value squareUpAttention(TensorBuilder &b, Operation *op) {
  if (!isa<AttentionOp, CausalAttentionOp>(op))
    return nullptr;
  Sizes result = sizesOf(op->getResult(0)), outer = result.dropBack(2);
  Sizes heads = {outer.empty() ? 1 : outer[0], outer.dropFront(!outer.empty()).count()};
  SmallVector<Value> operands(op->getOperands());
  Sizes scores = {result.takeBack(2)[0], sizesOf(operands[1]).takeBack(2)[0]};
  for (auto [i, x] : llvm::enumerate(operands)) {
    Sizes matrix = i < 3 ? sizesOf(x).takeBack(2) : scores, own = outer;
    if (i == 3 && outer.size() == 2)
      own = sizesOf(rankOf(x) == 4 ? x : (x = withRank(b, x, 4))).takeFront(2);
    if (sizesOf(x) != own.followedBy(matrix))
      x = b.broadcast(x, own.followedBy(matrix));
    if (outer.size() != 2)
      x = b.reshape(x, heads.followedBy(matrix));
  }
  return llvm::equal(operands, op->getOperands()) ? nullptr
                                                  : b.reshape(b.rebuild(op, operands), result);
}

/// Any other gather takes from its flattened input.
Value flattenGather(TensorBuilder &b, Operation *op) {
  auto gather = dyn_cast<GatherOp>(op);
  if (!gather || asTake(gather))
    return nullptr;
  Sizes shape = sizesOf(gather), source = sizesOf(gather.getInput());
  Value zero = b.extent(0), position = zero;
  auto index = gather.getIndices().begin();
  for (auto [dim, extent] : llvm::zip(gather.getDims(), source)) {
    Value along = dim >= 0 ? b.iota(shape[dim], dim, rankOf(gather)) : *index++;
    along = b.combine(Reduction::Max, b.combine(Reduction::Min, along, b.extent(extent - 1)), zero);
    position = b.add(b.mul(position, b.extent(extent)), along);
  }
  return b.take(b.reshape(gather.getInput(), source.count()), 0, b.broadcast(position, shape));
}

/// ONNX has only running sums. Each step here doubles how far back the others reach.
Value scanByDoubling(TensorBuilder &b, Operation *op) {
  auto scan = dyn_cast<ScanOp>(op);
  if (!scan || scan.getKind() == Reduction::Sum)
    return nullptr;
  int64_t dim = scan.getDim();
  Extent length = extentOf(scan, dim);
  bool isWidened = scan.getKind() == Reduction::Product && isFloat(dtypeOf(scan));
  Value x = isWidened ? b.cast(scan.getInput(), DType::F64) : scan.getInput();
  for (int64_t reach = 1; reach < std::min<int64_t>(length.most(), INT32_MAX); reach *= 2) {
    Value earlier = b.sub(b.iota(length), b.extent(reach));
    Value exists = b.alongDim(b.compare(Comparison::Ge, earlier, b.extent(0)), dim, rankOf(x));
    x = b.where(exists, b.combine(scan.getKind(), b.take(x, dim, earlier), x), x);
  }
  return b.cast(x, dtypeOf(scan));
}

} // namespace

std::optional<Take> asTake(GatherOp op) {
  if (op.getIndices().size() != 1)
    return std::nullopt;
  Sizes source = sizesOf(op.getInput()), result = sizesOf(op), given = sizesOf(op.getIndices()[0]);
  int64_t dim = llvm::find(op.getDims(), -1) - op.getDims().begin();
  int64_t rank = std::ssize(result) - std::ssize(source) + 1, after = std::ssize(source) - dim - 1;
  if (rank < 0)
    return std::nullopt;
  for (int64_t i = 0; i < std::ssize(source); ++i)
    if (int64_t place = i < dim ? i : i + rank - 1;
        i != dim && (op.getDims()[i] != place || source[i] != result[place]))
      return std::nullopt;
  Sizes indices = result.dropFront(dim).takeFront(rank);
  if (Sizes::repeat(result.size() - given.size(), 1).followedBy(given) !=
      Sizes::repeat(dim, 1).followedBy(indices).followedBy(Sizes::repeat(after, 1)))
    return std::nullopt;
  return Take{dim, indices};
}

void prepareGraphs(Operation *module) {
  applyRules(module, {decomposeUnsuited, squareUpAttention, flattenGather, scanByDoubling});
}

} // namespace tcc::onnx
