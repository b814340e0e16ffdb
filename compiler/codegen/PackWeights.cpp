#include "compiler/codegen/Dots.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/PackedForms.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/WeightNames.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Anchors.h"
#include "dialect/Forms.h"
#include "dialect/Narrow.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_PACKWEIGHTSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// With fewer rows, too few tiles would read a copy to pay for it.
constexpr int64_t fewestRowsForCopy = 64;

/// All that decides how some weights are packed.
struct PackedForm {
  int64_t width;
  /// Zero for a matrix.
  int64_t groups;
  /// The dimension that is joined into words, or -1.
  int64_t wordDim;
  /// Zero without Winograd's algorithm.
  int64_t winogradSize, winogradFilters;

  static PackedForm of(FusedOp fused, Product product) {
    RegisterTileAttr tile = fused.getTileAttr();
    WinogradAttr winograd = fused.getWinogradAttr();
    bool isOneGroup = isChannelwise(product) || fused.getSpansGroups();
    return {!tile                     ? 1
            : fused.getNarrowPanels() ? tile.getLanes()
                                      : tile.getColumns(),
            !hasWindows(product) ? 0
            : isOneGroup         ? 1
                                 : product.countGroups(),
            wordLength(product) > 1 ? product.getChannelDims().summed : -1,
            winograd ? winograd.getSize() : 0, winograd ? winograd.getFilters() : 0};
  }

  Attribute key(Builder &builder) const {
    return builder.getDenseI64ArrayAttr({width, groups, wordDim, winogradSize, winogradFilters});
  }

  HostTensor pack(HostTensor weights) const {
    if (wordDim >= 0)
      weights = joinIntoWords(weights, wordDim);
    if (winogradSize)
      return packWinogradWeights(weights, winogradSize, winogradFilters, width);
    return groups ? packConvWeights(weights, groups, width) : packMatrix(weights, width);
  }
};

class Packer {
public:
  explicit Packer(const Machine &machine) : machine(machine) {}

  void pack(FusedOp fused) {
    auto product = dyn_cast_or_null<Product>(fused.getAnchor().getOperation());
    if (!product || !product.sharesWeights() || isOpen(product->getOperand(1)) ||
        product->getOperand(1).getDefiningOp<UnpackOp>())
      return;
    OpOperand &use = weightsOf(fused);
    OpBuilder builder(fused);
    PackedForm form = PackedForm::of(fused, product);
    Value packed = names.nameOf(use.get()) ? packNow(builder, fused, form)
                                           : packWhenRun(builder, fused, product, form.width);
    if (!packed)
      return;
    use.set(packed);

    BlockArgument argument = fused.getBody()->getArgument(use.getOperandNumber());
    builder.setInsertionPointToStart(fused.getBody());
    auto unpack = UnpackOp::create(builder, fused.getLoc(), argument.getType(), argument);
    argument.replaceAllUsesExcept(unpack, unpack);
    argument.setType(packed.getType());
  }

private:
  Value packNow(OpBuilder &builder, FusedOp fused, const PackedForm &form) {
    Value source = weightsOf(fused).get();
    ElementsAttr &elements = packedForms[{names.nameOf(source), form.key(builder)}];
    if (!elements)
      elements = form.pack(*getConstantView(source)).toAttribute(builder.getContext());
    Value &constant = constants[{source, elements}];
    if (!constant)
      constant = ConstantOp::create(builder, fused.getLoc(), elements.getType(), elements, nullptr);
    return constant;
  }

  /// The rows of large weights that are no constants lie too far apart to stay in cache, so they
  /// are worth a copy if many tiles will read them. If they are being copied anyway, it is free.
  Value packWhenRun(OpBuilder &builder, FusedOp fused, Product product, int64_t width) const {
    ProductShape shape = *fused.getAnchor().getProductShape();
    Value weights = weightsOf(fused).get();
    auto earlierCopy = weights.getDefiningOp<FusedOp>();
    bool isCopied = earlierCopy && earlierCopy.isCopy();
    bool paysOff = shape.rows >= fewestRowsForCopy && bytesOf(weights) >= machine.l2Bytes / 2;
    if (fused.getWinograd() || isChannelwise(product) || width == 1 || shape.columns % width != 0 ||
        shape.columns == width || !(isCopied || paysOff))
      return nullptr;
    TensorBuilder b(builder, fused.getLoc());
    Value panels = isCopied ? earlierCopy.getOperand(0) : weights;
    if (hasWindows(product)) {
      Shape split{product.countGroups(), shape.columns / width, width};
      llvm::append_range(split, shapeOf(weights).drop_front());
      panels = b.transpose(b.reshape(panels, split), {0, 1, 4, 5, 3, 2});
    } else {
      panels =
          b.swapDims(b.reshape(panels, {countSteps(product), shape.columns / width, width}), 0, 1);
    }
    FusedOp copy = FusedOp::createCopy(builder, b.location, panels);
    copy.setOrder(Dims(identityPermutation(rankOf(panels))));
    return copy.getValue();
  }

  const Machine &machine;
  WeightNames names;
  DenseMap<std::pair<StringAttr, Attribute>, ElementsAttr> packedForms;
  DenseMap<std::pair<Value, Attribute>, Value> constants;
};

struct PackWeights : impl::PackWeightsPassBase<PackWeights> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Ordered)))
      return signalPassFailure();
    Machine machine = getMachine(getOperation());
    Packer packer(machine);
    forEachGraph(getOperation(), [&](Block &graph) {
      for (FusedOp fused : graph.getOps<FusedOp>())
        packer.pack(fused);
    });
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tcc
