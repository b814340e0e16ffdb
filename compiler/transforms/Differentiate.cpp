#include "compiler/transforms/Differentiate.h"

#include "compiler/transforms/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/Forms.h"
#include "dialect/LinearOps.h"
#include "dialect/ShapeOps.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

using namespace mlir;

namespace tcc {
#define GEN_PASS_DEF_DIFFERENTIATEPASS
#include "compiler/transforms/Passes.h.inc"

namespace {

std::string describe(Operation *op) {
  std::string layer = getLayerName(op->getLoc()), name = op->getName().stripDialect().str();
  return layer.empty() ? name : "layer " + quote(layer) + " (" + name + ")";
}

bool hasGradient(Value value) { return isFloat(dtypeOf(value)) && !isEmpty(value); }

/// Whether a result of the op varies with one of the `active` values.
bool isActive(Operation &op, const DenseSet<Value> &active) {
  return llvm::any_of(op.getResults(), hasGradient) && !isa<DetachOp>(op) &&
         llvm::any_of(op.getOperands(), [&](Value x) { return active.contains(x); });
}

/// Over few keys, saving the scores costs less than computing them again. A mask that learns needs
/// them all anyway.
bool keepsOwnGradient(Operation *op, const DenseSet<Value> &active) {
  if (!isa<AttentionOp, CausalAttentionOp>(op))
    return isa<Differentiable>(op);
  return attendsToManyKeys(op) &&
         (op->getNumOperands() == 3 || !active.contains(op->getOperand(3)));
}

/// The gradients that reach one value from its users.
class Sum {
public:
  void add(TensorBuilder &b, Value term) { total = total ? b.add(total, term) : term; }
  void addSlice(SliceOp slice, Value term) { slices.emplace_back(slice, term); }

  /// Slices that do not overlap, as those of a split, are joined rather than each padded and added.
  Value finish(TensorBuilder &b) {
    llvm::sort(slices, [](auto x, auto y) {
      return x.first.getStart().fixed() != y.first.getStart().fixed()
                 ? x.first.getStart().fixed() < y.first.getStart().fixed()
                 : x.first->isBeforeInBlock(y.first);
    });
    while (!slices.empty())
      add(b, joinSlices(b));
    return total;
  }

private:
  Value joinSlices(TensorBuilder &b) {
    auto [first, like] = slices.front();
    int64_t dim = first.getDim(), end = 0;
    Sizes shape = sizesOf(first.getInput());
    int64_t extent = shape[dim].fixed();
    SmallVector<Value> parts;
    auto skipTo = [&, dtype = dtypeOf(like)](int64_t start) {
      if ((shape[dim] = start - end) != 0)
        parts.push_back(b.full(shape, dtype, 0));
    };
    for (auto [slice, term] : std::exchange(slices, {})) {
      if (slice.getDim() != dim || slice.getStart().fixed() < end) {
        slices.emplace_back(slice, term);
        continue;
      }
      skipTo(slice.getStart().fixed());
      parts.push_back(term);
      end = slice.getStart().fixed() + slice.getSize().fixed();
    }
    skipTo(extent);
    return b.concat(parts, dim);
  }

  Value total;
  SmallVector<std::pair<SliceOp, Value>> slices;
};

struct Differentiate : impl::DifferentiatePassBase<Differentiate> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    for (auto function : getOperation().getOps<func::FuncOp>()) {
      Block &body = function.front();
      SmallVector<Value> variables(body.getArguments()), seeds;
      prepareToDifferentiate(body, variables);
      Operation *terminator = body.getTerminator();
      SmallVector<Value> results(terminator->getOperands());
      for (Value result : results)
        seeds.push_back(body.addArgument(result.getType(), result.getLoc()));
      try {
        SmallVector<Value> gradients = differentiate(body, variables, results, seeds);
        llvm::erase(gradients, Value());
        terminator->setOperands(gradients);
      } catch (const Error &error) {
        function.emitError(error.what());
        return signalPassFailure();
      }
      function.setType(
          FunctionType::get(&getContext(), body.getArgumentTypes(), terminator->getOperandTypes()));
    }
    eraseUnused(getOperation());
  }
};

} // namespace

void prepareToDifferentiate(Block &body, ArrayRef<Value> variables) {
  DenseSet<Value> active(variables.begin(), variables.end());
  for (Operation *op = &body.front(); op;) {
    auto composite = dyn_cast<Decomposable>(op);
    if (isActive(*op, active) && composite && !keepsOwnGradient(op, active)) {
      Operation *previous = op->getPrevNode();
      OpBuilder builder(op);
      TensorBuilder b(builder, op->getLoc());
      op->getResult(0).replaceAllUsesWith(composite.decompose(b));
      op->erase();
      op = previous ? previous->getNextNode() : &body.front();
      continue;
    }
    if (isActive(*op, active))
      active.insert_range(op->getResults());
    op = op->getNextNode();
  }
  applyRules(body.getParentOp()->getParentOp(), {foldConstant});
}

SmallVector<Value> differentiate(Block &body, ArrayRef<Value> variables, ArrayRef<Value> results,
                                 ArrayRef<Value> seeds) {
  DenseSet<Value> active;
  active.insert_range(llvm::make_filter_range(variables, hasGradient));
  SmallVector<Operation *> ops;
  for (Operation &op : body)
    if (isActive(op, active)) {
      active.insert_range(op.getResults());
      ops.push_back(&op);
    }

  OpBuilder builder(body.getTerminator());
  TensorBuilder b(builder, builder.getUnknownLoc());
  DenseMap<Value, Sum> sums;
  for (auto [result, seed] : llvm::zip_equal(results, seeds))
    if (active.contains(result))
      sums[result].add(b, dtypeOf(seed) == DType::F64 ? seed : b.cast(seed, DType::F32));

  for (Operation *op : llvm::reverse(ops)) {
    b.location = op->getLoc();
    auto gradients =
        llvm::map_to_vector(op->getResults(), [&](Value x) { return sums[x].finish(b); });
    if (llvm::all_of(gradients, std::logical_not()))
      continue;
    Value g = gradients.front();
    auto rule = dyn_cast<Differentiable>(op);
    if (!rule || gradients.size() > 1)
      throw Error(describe(op) + " has no gradient, so the model cannot be trained through it");
    if (auto slice = dyn_cast<SliceOp>(op);
        slice && slice.getStep() == 1 &&
        Sizes{slice.getStart(), slice.getSize(), extentOf(slice.getInput(), slice.getDim())}
            .isFixed()) {
      sums[slice.getInput()].addSlice(slice, g);
      continue;
    }
    try {
      for (auto [index, operand] : llvm::enumerate(op->getOperands()))
        if (Value term = active.contains(operand) ? rule.gradient(b, index, g) : nullptr)
          sums[operand].add(b, b.sumTo(term, sizesOf(operand)));
    } catch (const OpenExtentError &error) {
      throw Error("the gradient of " + describe(op) + ": " + error.what());
    }
  }
  return llvm::map_to_vector(variables, [&](Value x) { return sums[x].finish(b); });
}

std::string findGradientBarrier(Value variable) {
  llvm::SetVector<Operation *> reached(variable.user_begin(), variable.user_end());
  for (size_t i = 0; i < reached.size(); ++i) {
    Operation *op = reached[i];
    if (op->getNumResults() != 1 || isa<DetachOp>(op))
      continue;
    if (!isFloat(dtypeOf(op->getResult(0))) || isa<FloorOp, CeilOp, RoundOp>(op))
      return describe(op);
    reached.insert_range(op->getUsers());
  }
  return {};
}

} // namespace tcc
