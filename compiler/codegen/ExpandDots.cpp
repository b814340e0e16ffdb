#include "compiler/codegen/Dots.h"
#include "compiler/codegen/Lanes.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_EXPANDDOTSPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// The elements at even and at odd places of each word, widened to twice their size.
using Halves = std::array<Value, 2>;

class DotExpander {
public:
  DotExpander(LoopBuilder &b, const Machine &machine) : b(b), machine(machine) {}

  Value expand(DotOp dot) {
    auto type = cast<VectorType>(dot.getType());
    bool ofBytes = type.getElementType().isInteger();
    if (hasDotInstruction(machine, ofBytes ? DType::U8 : DType::BF16, type.getNumElements()))
      return callInstruction(dot, ofBytes);
    Halves lhs =
        split(dot.getLhs(), ofBytes ? &DotExpander::splitUnsigned : &DotExpander::splitFloats);
    Halves rhs =
        split(dot.getRhs(), ofBytes ? &DotExpander::splitSigned : &DotExpander::splitFloats);
    Scalar sum = b.scalar(dot.getSum());
    if (ofBytes) {
      Scalar even = addPairsOfProducts(lhs[0], rhs[0]);
      return sum + (even + addPairsOfProducts(lhs[1], rhs[1]));
    }
    // The odd ones first, as the instruction adds them.
    for (int half : {1, 0})
      sum = b.scalar(lhs[half]).apply<vector::FMAOp>(rhs[half], sum);
    return sum;
  }

private:
  using Splitter = Halves (DotExpander::*)(Value);

  static int64_t lanesOf(Value vector) {
    return cast<VectorType>(vector.getType()).getNumElements();
  }

  Scalar elementsOf(Value words, Type element) {
    auto type = VectorType::get(lanesOf(words) * 32 / element.getIntOrFloatBitWidth(), element);
    return b.scalar(LLVM::BitcastOp::create(b.builder, b.location, type, words));
  }

  Value callInstruction(DotOp dot, bool ofBytes) {
    Type element = ofBytes ? Type(b.builder.getI8Type()) : b.builder.getBF16Type();
    StringRef name = ofBytes ? "llvm.x86.avx512.vpdpbusd." : "llvm.x86.avx512bf16.dpbf16ps.";
    SmallVector<Value> operands{dot.getSum(), elementsOf(dot.getLhs(), element),
                                elementsOf(dot.getRhs(), element)};
    return LLVM::CallIntrinsicOp::create(b.builder, b.location, dot.getType(),
                                         b.builder.getStringAttr(name + Twine(32 * lanesOf(dot))),
                                         operands)
        .getResult(0);
  }

  Halves splitUnsigned(Value words) {
    Scalar pairs = elementsOf(words, b.builder.getI16Type());
    return {pairs & 0xff, pairs.apply<arith::ShRUIOp>(pairs.integer(8))};
  }

  Halves splitSigned(Value words) {
    Scalar pairs = elementsOf(words, b.builder.getI16Type());
    return {(pairs << 8) >> 8, pairs >> 8};
  }

  Halves splitFloats(Value words) {
    return {(b.scalar(words) << 16).reinterpret(), (b.scalar(words) & -0x10000).reinterpret()};
  }

  /// A tile uses each word for a whole row or column, and splits it once.
  Halves split(Value words, Splitter how) {
    auto broadcast = words.getDefiningOp<vector::BroadcastOp>();
    auto &[used, halves] = known[{broadcast ? broadcast.getSource() : words, b.builder.getBlock()}];
    if (std::exchange(used, how) != how)
      halves = (this->*how)(words);
    return halves;
  }

  /// LLVM knows this as x86's pmaddwd, which unlike the instruction for bytes does not saturate.
  Scalar addPairsOfProducts(Value lhs, Value rhs) {
    Value products = b.scalar(lhs).toInteger(32) * b.scalar(rhs).toInteger(32);
    Shape even, odd;
    for (int64_t lane = 0; lane < lanesOf(products); ++lane)
      (lane % 2 ? odd : even).push_back(lane);
    Scalar first = b.scalar(shuffle(b, products, products, even));
    return first + b.scalar(shuffle(b, products, products, odd));
  }

  LoopBuilder &b;
  const Machine &machine;
  DenseMap<std::pair<Value, Block *>, std::pair<Splitter, Halves>> known;
};

WalkResult requireOnlyLoads(WordsOp words) {
  for (Operation *user : words->getUsers())
    if (!isa<memref::LoadOp>(user) && !isOpTriviallyDead(user))
      return user->emitOpError() << "uses words other than by loading them";
  return WalkResult::advance();
}

void expandLoads(WordsOp words) {
  Type element = words.getSource().getType().getElementType();
  auto type = VectorType::get(32 / element.getIntOrFloatBitWidth(), element);
  for (Operation *user : llvm::make_early_inc_range(words->getUsers())) {
    if (user->use_empty()) {
      user->erase();
      continue;
    }
    auto load = cast<memref::LoadOp>(user);
    OpBuilder builder(load);
    Value elements =
        vector::LoadOp::create(builder, load.getLoc(), type, words.getSource(), load.getIndices());
    load.replaceAllUsesWith(
        Value(LLVM::BitcastOp::create(builder, load.getLoc(), load.getType(), elements)));
    load.erase();
  }
  words.erase();
}

struct ExpandDots : impl::ExpandDotsPassBase<ExpandDots> {
  void runOnOperation() override {
    Machine machine = getMachine(getOperation());
    if (getOperation().walk(requireOnlyLoads).wasInterrupted())
      return signalPassFailure();
    OpBuilder builder(&getContext());
    LoopBuilder b(builder, builder.getUnknownLoc());
    DotExpander expander(b, machine);
    SmallVector<WordsOp> buffers;
    getOperation().walk([&](Operation *op) {
      if (auto words = dyn_cast<WordsOp>(op))
        buffers.push_back(words);
      if (auto dot = dyn_cast<DotOp>(op)) {
        builder.setInsertionPoint(dot);
        dot.replaceAllUsesWith(expander.expand(dot));
        dot.erase();
      }
    });
    llvm::for_each(buffers, expandLoads);
  }
};

} // namespace
} // namespace tcc
