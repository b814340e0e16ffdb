#include "compiler/lowering/AnchorLowerings.h"
#include "compiler/lowering/Describe.h"
#include "compiler/lowering/Passes.h"
#include "compiler/lowering/Placement.h"
#include "compiler/lowering/Winograd.h"
#include "compiler/lowering/WinogradGradient.h"
#include "dialect/ConvOps.h"
#include "dialect/Forms.h"
#include "dialect/HostTensor.h"
#include "dialect/PlanOps.h"
#include "dialect/ShapeOps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_LOWERTOLINALGPASS
#include "compiler/lowering/Passes.h.inc"

namespace {

MemRefType flatType(Type tensorType) {
  auto type = cast<RankedTensorType>(tensorType);
  return MemRefType::get(product(sizesOf(type).typical()), storageType(type.getElementType()));
}

int64_t typicalSpan(const OpenLayout &layout) {
  return Layout{layout.shape.typical(), layout.strides.typical()}.span();
}

/// Builds kernels, each before the plan that first launches it.
class KernelBuilder {
public:
  using Body = function_ref<void(LinalgBuilder &, ArrayRef<View> reads, ArrayRef<View> writes)>;

  /// Builds a kernel on its own views of the buffers, and launches it where `plan` stands.
  LaunchOp launch(OpBuilder &plan, Location origin, ArrayRef<View> reads, ArrayRef<View> writes,
                  Body body) {
    Operation *parent = plan.getBlock()->getParentOp();
    OpBuilder builder(isa<PlanOp>(parent) ? parent : parent->getParentOfType<PlanOp>());
    Location location = builder.getUnknownLoc();
    auto kernel = KernelOp::create(builder, location, "kernel" + std::to_string(count++),
                                   reads.size(), Attribute(), Attribute());
    Block *block = builder.createBlock(&kernel.getRegion());
    SmallVector<View> own;
    SmallVector<Value> buffers;
    Sizes offsets;
    for (const View &view : llvm::concat<const View>(reads, writes)) {
      Value buffer = block->addArgument(
          MemRefType::get(typicalSpan(view.layout), view.elementType()), location);
      own.push_back({buffer, {view.layout.shape, view.layout.strides}});
      buffers.push_back(view.buffer);
      offsets.push_back(view.layout.offset);
    }
    LinalgBuilder b(builder, location);
    body(b, ArrayRef(own).take_front(reads.size()), ArrayRef(own).take_back(writes.size()));
    return LaunchOp::create(plan, origin, kernel.getName(),
                            ArrayRef(buffers).take_front(reads.size()),
                            ArrayRef(buffers).take_back(writes.size()), offsets, LayerAttr());
  }

private:
  int64_t count = 0;
};

/// Builds the steps of one graph, given the row-major buffers of its inputs and outputs.
class GraphLowering {
public:
  GraphLowering(Block &graph, OpBuilder builder, KernelBuilder &kernels, ArrayRef<View> inputs,
                ArrayRef<View> outputs)
      : graph(graph), placement(graph), builder(builder), kernels(kernels), outputs(outputs) {
    for (auto [tensor, input] : llvm::zip_equal(graph.getArguments(), inputs))
      buffers[tensor] = input;
  }

  void run() {
    MutableArrayRef<OpOperand> unwritten = graph.getTerminator()->getOpOperands();
    for (Operation &op : graph.without_terminator()) {
      if (onlyCopies(&op)) {
        lowerCopies(op.getOpOperands());
      } else if (auto end = dyn_cast<EndForwardOp>(op)) {
        lowerCopies(unwritten.take_front(end.getOutputs()));
        unwritten = unwritten.drop_front(end.getOutputs());
        builder.clone(op);
      } else if (isa<InitialValueOp>(op)) {
        builder.clone(op);
      } else if (isa<FusedOp, ChainOp>(op)) {
        lowerComputation(&op);
      } else if (auto branch = dyn_cast<IfOp>(op)) {
        lowerBranch(branch);
      } else if (auto loop = dyn_cast<LoopOp>(op)) {
        lowerLoop(loop);
      } else if (auto measure = dyn_cast<MeasureOp>(op)) {
        View count = viewOf(placement.of(measure.getValue()));
        ResizeOp::create(builder, op.getLoc(), count.buffer, count.layout.offset,
                         measure.getSymbol());
      } else if (auto check = dyn_cast<CheckOp>(op)) {
        View flag = viewOf(placement.of(check.getFailed()));
        StopIfOp::create(builder, op.getLoc(), flag.buffer, flag.layout.offset, check.getMessage());
      }
    }
    if (isa<LoopOp>(graph.getParentOp()))
      return carry();
    lowerCopies(unwritten);
    keepState();
  }

private:
  Value createBuffer(Location location, Extent count, Type element) {
    auto buffer = BufferOp::create(builder, location, MemRefType::get(count.typical(), element),
                                   IntegerAttr(), Attribute(), DenseI64ArrayAttr());
    if (!count.isFixed())
      buffer.setCount(count);
    return buffer;
  }

  View bufferOf(const Place &place) {
    if (!place.owner)
      return outputs[place.output];
    View &known = buffers[place.owner];
    if (known.buffer)
      return known;
    MemRefType type = flatType(place.owner.getType());
    if (auto constant = place.owner.getDefiningOp<ConstantOp>())
      known.buffer = WeightsOp::create(
          builder, constant.getLoc(), type.clone(HostTensor::of(constant.getValue()).layout.span()),
          constant.getValue());
    else if (auto state = place.owner.getDefiningOp<StateOp>())
      known.buffer = StateBufferOp::create(builder, state.getLoc(), type, state.getVariableAttr(),
                                           state.getValueAttr());
    else if (place.owner.getDefiningOp<SeedOp>())
      known.buffer = SeedBufferOp::create(builder, place.owner.getLoc(), type);
    else
      known.buffer =
          createBuffer(place.owner.getLoc(), sizesOf(place.owner).count(), type.getElementType());
    return known;
  }

  View viewOf(const Place &place) {
    View whole = bufferOf(place), view = whole.with(place.layout);
    view.layout.offset += whole.layout.offset;
    return view;
  }

  SmallVector<View> viewsOf(ValueRange tensors) {
    return llvm::map_to_vector(tensors, [&](Value x) { return viewOf(placement.of(x)); });
  }

  void lowerCopy(OpOperand &use) {
    Place from = placement.of(use.get()), to = placement.destination(use);
    if (from != to && !isEmpty(use.get())) {
      View source = viewOf(from);
      launchCopy(use.getOwner()->getLoc(), source, viewOf(to))
          .setLayerAttr(describeLayer(use.getOwner()));
    }
  }

  LaunchOp launchCopy(Location location, const View &from, const View &to) {
    auto copy = [](LinalgBuilder &b, ArrayRef<View> reads, ArrayRef<View> writes) {
      b.map(reads, writes, [](ArrayRef<Scalar> x) { return LinalgBuilder::Scalars(x); });
    };
    return kernels.launch(builder, location, from, to, copy);
  }

  /// Copies new values over old ones, given where each goes. One that lies among the old ones is
  /// first set aside, since another may overwrite it.
  void replaceOld(ArrayRef<OpOperand *> uses, function_ref<View(OpOperand &)> destinationOf) {
    std::vector<View> sources;
    for (OpOperand *use : uses) {
      View &source = sources.emplace_back(viewOf(placement.of(use->get())));
      if (!isKept(placement.of(use->get())))
        continue;
      Operation *op = use->getOwner();
      View aside{createBuffer(op->getLoc(), source.shape().count(), source.elementType()),
                 OpenLayout::rowMajor(source.shape())};
      launchCopy(op->getLoc(), std::exchange(source, aside), aside).setLayerAttr(describeLayer(op));
    }
    for (auto [use, source] : llvm::zip(uses, sources))
      launchCopy(use->getOwner()->getLoc(), source, destinationOf(*use))
          .setLayerAttr(describeLayer(use->getOwner()));
  }

  void keepState() {
    SmallVector<OpOperand *> uses;
    for (KeepOp keep : graph.getOps<KeepOp>()) {
      Place from = placement.of(keep.getInput());
      auto state = from.owner ? from.owner.getDefiningOp<StateOp>() : nullptr;
      if (!isEmpty(keep.getInput()) &&
          !(state && state.getVariable() == keep.getVariable() && from == placement.of(state)))
        uses.push_back(&keep.getInputMutable());
    }
    replaceOld(uses, [&](OpOperand &use) {
      auto keep = cast<KeepOp>(use.getOwner());
      return View{StateBufferOp::create(builder, keep.getLoc(), flatType(use.get().getType()),
                                        keep.getVariableAttr(), nullptr),
                  OpenLayout::rowMajor(sizesOf(use.get()))};
    });
  }

  void carry() {
    auto oldPlace = [&](OpOperand &use) {
      return placement.of(graph.getArgument(use.getOperandNumber()));
    };
    SmallVector<OpOperand *> uses;
    for (OpOperand &use : graph.back().getOpOperands())
      if (!isEmpty(use.get()) && placement.of(use.get()) != oldPlace(use))
        uses.push_back(&use);
    replaceOld(uses, [&](OpOperand &use) { return viewOf(oldPlace(use)); });
  }

  void lowerCopies(MutableArrayRef<OpOperand> uses) {
    for (OpOperand &use : uses)
      lowerCopy(use);
  }

  View allocate(Location location, const OpenLayout &layout) {
    return {createBuffer(location, layout.span(), builder.getF32Type()), layout};
  }

  /// One of the kernels of a region, which hand each other a buffer. Each takes all the operands
  /// and the result, from which it knows the sizes.
  template <typename Lowering>
  LaunchOp launchPhase(FusedOp fused, ArrayRef<View> operands, std::optional<View> read,
                       const View &written, bool writesResult,
                       void (Lowering::*build)(const View &between)) {
    SmallVector<View> all(operands);
    if (read)
      all.push_back(*read);
    auto body = [&](LinalgBuilder &b, ArrayRef<View> reads, ArrayRef<View> writes) {
      BoundRegion region(fused, reads.take_front(operands.size()),
                         writesResult ? writes[0] : reads.back());
      (Lowering(b, region).*build)(writesResult ? reads.back() : writes[0]);
    };
    return kernels.launch(builder, fused.getLoc(), all, written, body);
  }

  /// Weights that are no constants, and a shared input, are transformed by kernels of their own.
  LaunchOp lowerWinograd(FusedOp fused, SmallVector<View> operands, const View &result) {
    BoundRegion outer(fused, operands, result);
    LinalgBuilder unused(builder, fused.getLoc());
    SmallVector<LaunchOp> launches;
    auto prepare = [&](const View &between, auto build) {
      launches.push_back(launchPhase(fused, operands, result, between, false, build));
    };
    auto finish = [&](std::optional<View> between, auto build) {
      launches.push_back(launchPhase(fused, operands, between, result, true, build));
      return launches.front();
    };

    if (isa<CorrelateOp>(*fused.getAnchor())) {
      View points =
          allocate(fused.getLoc(), WinogradGradientLowering(unused, outer).sharedLayout());
      prepare(points, &WinogradGradientLowering::buildInputTransform);
      prepare(points, &WinogradGradientLowering::buildGradientTransform);
      return finish(points, &WinogradGradientLowering::buildProducts);
    }
    WinogradLowering shapes(unused, outer);
    if (Value weight = fused.getAnchor()->getOperand(1); !weight.getDefiningOp<UnpackOp>()) {
      View packed = allocate(fused.getLoc(), shapes.weightsLayout());
      prepare(packed, &WinogradLowering::buildWeightTransform);
      operands[fused.getOperandFor(weight)->getOperandNumber()] = packed;
    }
    if (!fused.getWinogradAttr().getShared())
      return finish(std::nullopt, &WinogradLowering::buildWhole);
    View points = allocate(fused.getLoc(), shapes.sharedLayout());
    prepare(points, &WinogradLowering::buildInputTransform);
    return finish(points, &WinogradLowering::buildProducts);
  }

  /// A training step reads and writes each sum of gradients through two arguments.
  static bool isSameArray(const View &a, const View &b) {
    auto first = dyn_cast<BlockArgument>(a.buffer), second = dyn_cast<BlockArgument>(b.buffer);
    if (!first || !second || a.layout.strides != b.layout.strides ||
        a.layout.offset != b.layout.offset)
      return false;
    std::optional<ArrayRef<int64_t>> arrays =
        cast<PlanOp>(first.getOwner()->getParentOp()).getArrays();
    return arrays && (*arrays)[first.getArgNumber()] == (*arrays)[second.getArgNumber()];
  }

  void lowerComputation(Operation *op) {
    SmallVector<View> operands = viewsOf(op->getOperands()), results = viewsOf(op->getResults());
    auto fused = dyn_cast<FusedOp>(op);
    if (scatters(op) && placement.of(op->getOperand(0)) != placement.of(op->getResult(0)) &&
        !isSameArray(operands.front(), results.front()))
      launchCopy(op->getLoc(), operands.front(), results.front()).setLayerAttr(describeLayer(op));
    auto body = [&](LinalgBuilder &b, ArrayRef<View> reads, ArrayRef<View> writes) {
      if (!fused)
        return lowerChain(b, cast<ChainOp>(op), reads, writes.front());
      BoundRegion region(fused, reads, writes);
      lowerRegion(b, region);
    };
    LaunchOp first = fused && fused.getWinograd()
                         ? lowerWinograd(fused, operands, results.front())
                         : kernels.launch(builder, op->getLoc(), operands, results, body);
    first.setLayerAttr(describeLayer(op));
  }

  void lowerBranch(IfOp op) {
    View flag = viewOf(placement.of(op.getCondition()));
    SmallVector<View> inputs = viewsOf(op.getInputs()), results = viewsOf(op.getResults());
    auto branch = BranchOp::create(builder, op.getLoc(), flag.buffer, flag.layout.offset);
    for (auto [source, steps] : llvm::zip_equal(op->getRegions(), branch->getRegions()))
      GraphLowering(source.front(), OpBuilder::atBlockEnd(&steps.emplaceBlock()), kernels, inputs,
                    results)
          .run();
  }

  /// The results' buffers hold what is carried.
  void lowerLoop(LoopOp op) {
    SmallVector<View> inputs = viewsOf(op.getInputs());
    for (auto [input, result] : llvm::zip(inputs, op.getResults())) {
      View own = viewOf(placement.of(result));
      if (!isEmpty(result))
        launchCopy(op.getLoc(), input, own)
            .setLayerAttr(describeLayer(op.getBody()->getTerminator()));
      input = own;
    }
    auto repeat = RepeatOp::create(builder, op.getLoc(), inputs[0].buffer, inputs[0].layout.offset,
                                   op.getCounted());
    GraphLowering(*op.getBody(), OpBuilder::atBlockEnd(&repeat.getRegion().emplaceBlock()), kernels,
                  inputs, {})
        .run();
  }

  Block &graph;
  Placement placement;
  OpBuilder builder;
  KernelBuilder &kernels;
  ArrayRef<View> outputs;
  /// Where the buffer of each tensor that has one starts.
  DenseMap<Value, View> buffers;
};

void lowerFunction(func::FuncOp function, KernelBuilder &kernels) {
  OpBuilder builder(function);
  size_t inputs = function.getNumArguments();
  auto plan = PlanOp::create(builder, function.getLoc(), function.getName(), inputs, IntegerAttr(),
                             function->getAttrOfType<DenseI64ArrayAttr>(arraysAttr), Attribute());
  if (auto listed = function->getAttrOfType<SizesAttr>(symbolsAttr))
    plan.setSymbols(toSizes(listed));
  else if (std::vector<Symbol> symbols = symbolsOf(function.getArgumentTypes()); !symbols.empty())
    plan.setSymbols(Sizes(llvm::to_vector_of<Extent>(
        llvm::map_range(symbols, [](const Symbol &x) { return Extent(x); }))));
  Block *steps = builder.createBlock(&plan.getRegion());
  SmallVector<View> ports;
  for (Type type : llvm::concat<const Type>(function.getArgumentTypes(), function.getResultTypes()))
    ports.push_back({steps->addArgument(flatType(type), function.getLoc())});
  GraphLowering(function.front(), builder, kernels, ArrayRef(ports).take_front(inputs),
                ArrayRef(ports).drop_front(inputs))
      .run();
  function.erase();
}

WalkResult requireLowering(Anchor anchor) {
  return AnchorLowerings::find(anchor) ? WalkResult::advance()
                                       : anchor.emitOpError() << "has no lowering";
}

struct LowerToLinalg : impl::LowerToLinalgPassBase<LowerToLinalg> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Ordered)) ||
        getOperation().walk(requireLowering).wasInterrupted())
      return signalPassFailure();
    KernelBuilder kernels;
    for (func::FuncOp function : llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      lowerFunction(function, kernels);
  }
};

} // namespace
} // namespace tcc
