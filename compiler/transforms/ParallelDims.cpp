#include "compiler/transforms/ParallelDims.h"

#include "dialect/ConvOps.h"
#include "dialect/LinearOps.h"
#include "dialect/NormOps.h"
#include "dialect/PoolOps.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace tcc {

bool isParallelDim(Operation *op, int64_t dim) {
  int64_t rank = rankOf(op->getResult(0));
  return llvm::TypeSwitch<Operation *, bool>(op)
      .Case<Elementwise, BroadcastOp, TransposeOp, MatmulOp, BatchNormOp>([](auto) { return true; })
      .Case<Conv2dOp, ConvTranspose2dOp>([&](auto) { return dim == 0; })
      .Case<MaxPool2dOp, MaxPool2dIndicesOp, SumPool2dOp, AvgPool2dOp, AdaptiveAvgPool2dOp,
            AdaptiveMaxPool2dOp, AdaptiveMaxPool2dIndicesOp>([&](auto) { return dim < rank - 2; })
      .Case<LinearOp, AttentionOp>([&](auto) { return dim < rank - 1; })
      .Case<ReduceOp, NormalizeOp>([&](auto op) { return !llvm::is_contained(op.getDims(), dim); })
      .Case<SoftmaxOp, LogSoftmaxOp, ArgReduceOp, ScanOp, SliceOp, ConcatOp, InsertSliceOp>(
          [&](auto op) { return op.getDim() != dim; })
      .Case([&](PadOp op) { return op.getLow()[dim] == 0 && op.getHigh()[dim] == 0; })
      .Case([&](GatherOp op) { return llvm::count(op.getDims(), dim) <= 1; })
      .Default(false);
}

std::optional<int64_t> findOperandDim(OpOperand &operand, int64_t dim) {
  Operation *op = operand.getOwner();
  unsigned position = operand.getOperandNumber();
  int64_t fromEnd = rankOf(op->getResult(0)) - dim;
  // Most ops line their operands up at the last dimension, as broadcasting does.
  int64_t aligned = rankOf(operand.get()) - fromEnd;
  constexpr int64_t none = -1;
  int64_t found =
      llvm::TypeSwitch<Operation *, int64_t>(op)
          .Case([&](TransposeOp op) { return op.getPermutation()[dim]; })
          .Case<Conv2dOp, ConvTranspose2dOp, LinearOp>(
              [&](auto) { return position == 0 ? dim : none; })
          .Case([&](BatchNormOp) { return position == 0 ? dim
                                          : dim == 1    ? 0
                                                        : none; })
          .Case([&](MatmulOp) { return fromEnd == (position == 0 ? 1 : 2) ? none : aligned; })
          .Case([&](AttentionOp) {
            bool isKeyOrValue = position == 1 || position == 2;
            return isKeyOrValue && fromEnd == 2 ? none : aligned;
          })
          .Case([&](GatherOp op) -> int64_t {
            if (position > 0)
              return aligned;
            const int64_t *walked = llvm::find(op.getDims(), dim);
            return walked == op.getDims().end() ? none : walked - op.getDims().begin();
          })
          .Default(aligned);
  return found < 0 ? std::nullopt : std::optional(found);
}

} // namespace tcc
