#include "compiler/codegen/Dots.h"
#include "compiler/codegen/Lanes.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/codegen/SignedDots.h"
#include "dialect/KernelOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Transforms/CSE.h"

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

  /// Advances all the dots a word at a time, so that each loaded word is used up at once and only
  /// the sums need registers.
  void expand(ArrayRef<ShortDotsOp> tile) {
    ShortDotsOp first = tile.front();
    b.builder.setInsertionPoint(first);
    IRMapping fresh;
    SmallVector<Value> sums(tile.size()), partials(tile.size());
    int64_t count = std::ssize(first.getLhs());
    bool addsShorts = prefersShorts(first);
    for (int64_t word = 0; word < count; ++word) {
      for (auto [constDots, sum, partial] : llvm::zip(tile, sums, partials)) {
        ShortDotsOp dots = constDots;
        Value lhs = computeHere(dots.getLhs()[word], fresh),
              rhs = computeHere(dots.getRhs()[word], fresh);
        if (addsShorts) {
          Scalar products = multiplyBytes(lhs, rhs);
          partial = partial ? b.scalar(partial) + products : products;
          if ((word + 1) % dots.getRun() != 0 && word + 1 < count) {
            partial = pin(partial);
            continue;
          }
        }
        Scalar start = b.scalar(sum ? sum : computeHere(dots.getSum(), fresh));
        sum = pin(addsShorts ? start + addShorts(std::exchange(partial, nullptr))
                             : expand(lhs, rhs, start));
      }
    }
    for (auto [dots, sum] : llvm::zip(tile, sums)) {
      dots->getResult(0).replaceAllUsesWith(sum);
      dots->erase();
    }
  }

  Value expand(DotOp dot) {
    if (dot.getSmallPairs() && prefersShorts(dot))
      return pin(b.scalar(dot.getSum()) + addShorts(multiplyBytes(dot.getLhs(), dot.getRhs())));
    return expand(dot.getLhs(), dot.getRhs(), dot.getSum());
  }

private:
  bool prefersShorts(Value sum) const {
    return !hasDotInstruction(machine, DType::U8, lanesOf(sum)) &&
           hasShortDot(machine, lanesOf(sum));
  }

  Value expand(Value lhsWords, Value rhsWords, Value start) {
    Scalar sum = b.scalar(start);
    bool ofBytes = !sum.isFloat();
    if (hasDotInstruction(machine, ofBytes ? DType::U8 : DType::BF16, lanesOf(start))) {
      Type element = ofBytes ? Type(b.builder.getI8Type()) : b.builder.getBF16Type();
      std::string name = !machine.hasArmDots
                             ? (ofBytes ? "avx512.vpdpbusd." : "avx512bf16.dpbf16ps.") +
                                   std::to_string(32 * lanesOf(start))
                         : !ofBytes                 ? "bfdot"
                         : machine.hasOnlySignedDot ? "sdot"
                                                    : "usdot";
      return call(name, start.getType(),
                  {start, elementsOf(lhsWords, element), elementsOf(rhsWords, element)});
    }
    Halves lhs = split(lhsWords, ofBytes ? &DotExpander::splitUnsigned : &DotExpander::splitFloats);
    Halves rhs = split(rhsWords, ofBytes ? &DotExpander::splitSigned : &DotExpander::splitFloats);
    if (ofBytes) {
      Scalar even = addPairsOfProducts(lhs[0], rhs[0]);
      return sum + (even + addPairsOfProducts(lhs[1], rhs[1]));
    }
    // The odd ones first, as the instruction adds them.
    for (int half : {1, 0})
      sum = b.scalar(lhs[half]).apply<vector::FMAOp>(rhs[half], sum);
    return sum;
  }

  using Splitter = Halves (DotExpander::*)(Value);

  static int64_t lanesOf(Value vector) {
    return cast<VectorType>(vector.getType()).getNumElements();
  }

  Scalar elementsOf(Value words, Type element) {
    auto type = VectorType::get(lanesOf(words) * 32 / element.getIntOrFloatBitWidth(), element);
    return b.scalar(LLVM::BitcastOp::create(b.builder, b.location, type, words));
  }

  Scalar call(const Twine &instruction, Type result, ArrayRef<Value> operands) {
    StringAttr name = b.builder.getStringAttr(
        (machine.hasArmDots ? "llvm.aarch64.neon." : "llvm.x86.") + instruction);
    return b.scalar(
        LLVM::CallIntrinsicOp::create(b.builder, b.location, result, name, operands).getResult(0));
  }

  /// Repeats the loads and the arithmetic in this block that give `value`.
  Value computeHere(Value value, IRMapping &fresh) {
    Operation *op = value.getDefiningOp();
    if (op && op->getBlock() == b.builder.getBlock() && !fresh.contains(value) &&
        (isPure(op) || hasSingleEffect<MemoryEffects::Read>(op) ||
         !op->isBeforeInBlock(&*b.builder.getInsertionPoint()))) {
      for (Value operand : op->getOperands())
        computeHere(operand, fresh);
      b.builder.clone(*op, fresh);
    }
    return fresh.lookupOrDefault(value);
  }

  /// Keeps LLVM from regrouping the sums, which would need more registers than there are.
  Value pin(Value sum) {
    auto type = cast<VectorType>(sum.getType());
    int64_t bytes = type.getNumElements() * type.getElementTypeBitWidth() / 8;
    if (bytes < 16 || bytes > machine.shortDotBytes)
      return sum;
    return LLVM::InlineAsmOp::create(b.builder, b.location, type, sum, "", "=v,0",
                                     /*has_side_effects=*/true, false, LLVM::TailCallKind::None,
                                     nullptr, nullptr)
        .getRes();
  }

  /// The sums of pairs of products of bytes, in 16 bits.
  Scalar multiplyBytes(Value lhs, Value rhs) {
    int64_t lanes = lanesOf(lhs);
    Type byte = b.builder.getI8Type();
    return call(lanes == 16  ? "avx512.pmaddubs.w.512"
                : lanes == 8 ? "avx2.pmadd.ub.sw"
                             : "ssse3.pmadd.ub.sw.128",
                VectorType::get(2 * lanes, b.builder.getI16Type()),
                {elementsOf(lhs, byte), elementsOf(rhs, byte)});
  }

  Scalar addShorts(Value shorts) {
    int64_t lanes = lanesOf(shorts) / 2;
    return call(lanes == 16  ? "avx512.pmaddw.d.512"
                : lanes == 8 ? "avx2.pmadd.wd"
                             : "sse2.pmadd.wd",
                VectorType::get(lanes, b.builder.getI32Type()),
                {shorts, b.scalar(shorts).integer(1)});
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

/// The dots of one step of a tile follow each other, and share their words by rows and columns.
std::vector<SmallVector<ShortDotsOp>> findTiles(ModuleOp module) {
  std::vector<SmallVector<ShortDotsOp>> tiles;
  for (Operation &procedure : module) {
    if (!procedure.walk([](ShortDotsOp) { return WalkResult::interrupt(); }).wasInterrupted())
      continue;
    IRRewriter rewriter(module.getContext());
    DominanceInfo dominance;
    eliminateCommonSubExpressions(rewriter, dominance, &procedure);
    procedure.walk([&](ShortDotsOp dots) {
      auto isNeighbour = [&](ShortDotsOp other) {
        return other->getBlock() == dots->getBlock() && other.getType() == dots.getType() &&
               (llvm::equal(other.getLhs(), dots.getLhs()) ||
                llvm::equal(other.getRhs(), dots.getRhs()));
      };
      if (tiles.empty() || llvm::none_of(tiles.back(), isNeighbour) ||
          dots.getSum().getDefiningOp<ShortDotsOp>())
        tiles.emplace_back();
      tiles.back().push_back(dots);
    });
  }
  return tiles;
}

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
    if (machine.hasOnlySignedDot)
      makeDotsSigned(getOperation(), machine);
    for (ArrayRef<ShortDotsOp> tile : findTiles(getOperation()))
      expander.expand(tile);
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
