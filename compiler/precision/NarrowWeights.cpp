#include "compiler/evaluate/Evaluator.h"
#include "compiler/precision/Balance.h"
#include "compiler/precision/Layers.h"
#include "compiler/precision/PackedMatrix.h"
#include "compiler/precision/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ControlOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/LinearOps.h"
#include "dialect/PackedOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

#include <map>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_NARROWWEIGHTSPASS
#include "compiler/precision/Passes.h.inc"

namespace {

/// A smaller matrix would be mostly padding.
constexpr int64_t fewestFilters = 16, fewestChannels = 32;
/// A table of positions is small, and every token feels its errors.
constexpr int64_t smallTable = 1 << 20;

/// A constant as it is stored, before any widening to f32.
std::optional<HostTensor> storedView(Value value) {
  Operation *op = value.getDefiningOp();
  if (isa_and_nonnull<CastOp>(op) && elementSize(dtypeOf(op->getOperand(0))) == 2 &&
      isFloat(dtypeOf(op->getOperand(0))))
    return getConstantView(op->getOperand(0));
  if (!isView(op))
    return getConstant(value);
  std::optional<HostTensor> source = storedView(op->getOperand(0));
  std::optional<Layout> layout = source ? applyView(op, source->layout) : std::nullopt;
  return layout ? std::optional(source->view(*layout)) : std::nullopt;
}

std::optional<WeightMatrix> integerMatrix(DequantizeBlocksOp op) {
  Evaluator constants;
  std::optional<HostTensor> values = constants.evaluate(op.getValues()),
                            scales = constants.evaluate(op.getScales()),
                            zeroPoints = constants.evaluate(op.getZeroPoints());
  if (!values || !scales || !zeroPoints || op.getBlock() % InputBlock::channels != 0)
    return std::nullopt;
  return WeightMatrix{*values,
                      {{*scales, *zeroPoints, op.getBlock(), op.getBits(), op.getRoundsInput()}}};
}

/// `weights` is [filters, channels], or if `isTransposed` the reverse.
std::optional<WeightMatrix> findMatrix(Value weights, bool isTransposed, bool mayEvaluate) {
  if (dtypeOf(weights) != DType::F32 || rankOf(weights) != 2 || isOpen(weights))
    return std::nullopt;
  if (auto transpose = weights.getDefiningOp<TransposeOp>())
    return findMatrix(transpose.getInput(), isTransposed != (transpose.getPermutation()[0] == 1),
                      mayEvaluate);
  if (auto blocks = weights.getDefiningOp<DequantizeBlocksOp>(); blocks && !isTransposed)
    return integerMatrix(blocks);
  std::optional<HostTensor> values = storedView(weights);
  if (!values && mayEvaluate)
    values = Evaluator().evaluate(weights);
  if (!values)
    return std::nullopt;
  return WeightMatrix{isTransposed ? values->view(values->layout.transposed({1, 0})) : *values};
}

/// Whether a gather looks up whole rows, by indices that are not known yet.
bool isEmbedding(GatherOp gather) {
  int64_t last = rankOf(gather) - 1;
  if (last < 0 || gather.getDims() != Dims{-1, last} ||
      sizesOf(gather).back() != extentOf(gather.getInput(), 1))
    return false;
  Value indices = gather.getIndices().front();
  return sizesOf(indices) == sizesOf(gather).with(last, 1) && !Evaluator().evaluate(indices);
}

/// Whether only views and elementwise ops lie between `value` and a result of its function.
bool isNearResult(Value value, int depth = 8) {
  return depth > 0 && llvm::any_of(value.getUsers(), [&](Operation *user) {
           return user->hasTrait<OpTrait::IsTerminator>() ||
                  ((isView(user) || isa<Elementwise>(user)) &&
                   isNearResult(user->getResult(0), depth - 1));
         });
}

/// One matrix, with all the ops that use it.
struct Shared {
  WeightMatrix matrix;
  SmallVector<Operation *> products, embeddings;

  bool isTied() const { return !products.empty() && !embeddings.empty(); }

  /// A decoder's scores suffer most from errors in its last product.
  bool needsEightBits() const {
    auto isHead = [](Operation *op) {
      return isNearResult(op->getResult(0)) && usesState(*op->getBlock());
    };
    return isTied() || llvm::any_of(products, isHead) ||
           (products.empty() && matrix.values.count() < smallTable);
  }

  ArrayRef<float> importance() const {
    for (Operation *product : products)
      if (auto shares = product->getAttrOfType<DenseF32ArrayAttr>(importanceAttr))
        if (shares.size() == matrix.channels())
          return shares;
    return {};
  }
};

struct NarrowWeights : impl::NarrowWeightsPassBase<NarrowWeights> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    for (Shared &shared : findShared())
      if (std::optional<Encoding> encoding = chooseEncoding(shared))
        pack(shared, *encoding);
    eraseUnused(getOperation());
  }

private:
  std::vector<Shared> findShared() {
    std::vector<Shared> all;
    llvm::StringMap<size_t> byDigest;
    getOperation().walk([&](Operation *op) {
      auto gather = dyn_cast<GatherOp>(op);
      if (!isa<LinearOp, MatmulOp>(op) && !gather)
        return;
      std::optional<WeightMatrix> matrix = findMatrix(
          op->getOperand(gather ? 0 : 1), isa<MatmulOp>(op), type != WeightType::AsGiven);
      if (!matrix || matrix->filters() < fewestFilters || matrix->channels() < fewestChannels ||
          isEmpty(op->getResult(0)) ||
          (gather ? !isEmbedding(gather) : !!storedView(op->getOperand(0))))
        return;
      auto [entry, isNew] = byDigest.try_emplace(matrix->digest(), all.size());
      Shared &shared = isNew ? all.emplace_back(*matrix) : all[entry->second];
      (gather ? shared.embeddings : shared.products).push_back(op);
    });
    return all;
  }

  bool isKeptFloat(const Shared &shared) const {
    return llvm::any_of(llvm::concat<Operation *const>(shared.products, shared.embeddings),
                        [&](Operation *op) {
                          return llvm::any_of(keepFloat, [&](const std::string &pattern) {
                            return namesLayer(pattern, getLayerName(op->getLoc()));
                          });
                        });
  }

  std::optional<Encoding> chooseEncoding(const Shared &shared) const {
    if (shared.matrix.blocks)
      return shared.matrix.blocks->bits <= 4 ? Encoding::Int4 : Encoding::Int8;
    switch (isKeptFloat(shared) ? WeightType::AsGiven : type.getValue()) {
    case WeightType::F16:
      return Encoding::F16;
    case WeightType::BF16:
      return bf16Dot ? Encoding::BF16Pairs : Encoding::BF16;
    case WeightType::Int8:
      return Encoding::Int8;
    case WeightType::Int4:
      return shared.needsEightBits() ? Encoding::Int8 : Encoding::Int4;
    case WeightType::AsGiven:
      break;
    }
    if (DType stored = shared.matrix.values.dtype; stored != DType::F32)
      return stored == DType::F16 ? Encoding::F16 : Encoding::BF16;
    return shared.isTied() ? std::optional(Encoding::F32) : std::nullopt;
  }

  void pack(const Shared &shared, Encoding encoding) {
    // The columns of an embedding say nothing of a product's inputs.
    bool balances =
        Packing::of(encoding).isInteger() && !shared.matrix.blocks && shared.embeddings.empty();
    ChannelRounding rounding = balances ? balanceChannels(shared.matrix, shared.importance())
                                        : ChannelRounding{.importance = shared.importance().vec()};
    auto parts = packMatrix(shared.matrix, encoding, rounding);
    if (!parts)
      return;
    auto elements = llvm::map_to_vector(
        *parts, [&](const HostTensor &x) { return x.toAttribute(&getContext()); });
    for (Operation *op : llvm::concat<Operation *const>(shared.products, shared.embeddings)) {
      OpBuilder builder(op);
      TensorBuilder b(builder, op->getLoc());
      auto weights = llvm::map_to_vector(elements, [&](ElementsAttr part) -> Value {
        return ConstantOp::create(builder, b.location, part.getType(), part, nullptr);
      });
      auto gather = dyn_cast<GatherOp>(op);
      op->getResult(0).replaceAllUsesWith(
          gather ? lookUp(b, gather, shared.matrix, weights, encoding)
                 : multiply(b, op, shared.matrix, weights, encoding, rounding.factors));
    }
  }

  static Value lookUp(TensorBuilder &b, GatherOp gather, const WeightMatrix &matrix,
                      ValueRange weights, Encoding encoding) {
    int64_t last = rankOf(gather) - 1;
    int64_t padded = roundUp(matrix.channels(), Packing::of(encoding).channelsPerStep());
    Value rows = b.create<PackedRowsOp>(b.squeeze(gather.getIndices().front(), last), weights,
                                        encoding, matrix.filters(), padded);
    return b.slice(rows, last, 0, matrix.channels());
  }

  Value multiply(TensorBuilder &b, Operation *product, const WeightMatrix &matrix,
                 ValueRange weights, Encoding encoding, ArrayRef<float> factors) const {
    Packing packing = Packing::of(encoding);
    Value x = product->getOperand(0);
    // A condition of the model may be all that fixes the channels.
    x = b.reshape(x, sizesOf(x).dropBack().followedBy(matrix.channels()));
    if (!factors.empty())
      x = b.mul(x,
                b.realConstant(matrix.channels(), DType::F32, llvm::to_vector_of<double>(factors)));
    Sizes low = Sizes::repeat(rankOf(x), 0), high = low;
    high.back() = roundUp(matrix.channels(), packing.channelsPerStep()) - matrix.channels();
    if (high != low)
      x = b.pad(x, b.scalar(x, 0), low, high);

    bool mayRound = type != WeightType::AsGiven || (matrix.blocks && matrix.blocks->roundsInput);
    if (packing.isInteger() && mayRound)
      x = b.create<QuantizeBlocksOp>(x, weights.size() > 2 ? 1 : packing.middle());
    // One row waits for its weights, and would gain nothing from being rounded.
    else if (encoding == Encoding::BF16Pairs && sizesOf(x).dropBack().count() != 1)
      x = b.cast(x, DType::BF16);
    Value y = b.create<PackedMatmulOp>(x, weights, encoding, matrix.filters());
    auto linear = dyn_cast<LinearOp>(product);
    return linear && linear.getBias() ? b.add(y, linear.getBias()) : y;
  }
};

} // namespace
} // namespace tcc
