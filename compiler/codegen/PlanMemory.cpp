#include "compiler/codegen/Alignment.h"
#include "compiler/codegen/Passes.h"
#include "dialect/Forms.h"

#include <map>

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_PLANMEMORYPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// Gives each buffer the lowest free offset, which is also the likeliest to be in cache.
class WorkspacePlanner {
public:
  void plan(Block &steps) {
    DenseMap<Operation *, SmallVector<int64_t>> freedAfter;
    auto pauses = steps.getOps<EndForwardOp>();
    Operation *pause = pauses.empty() ? nullptr : *pauses.begin();
    for (Operation &op : steps) {
      if (auto buffer = dyn_cast<BufferOp>(op)) {
        buffer.setOffset(allocate(alignedBytes(buffer.getType())));
        Operation *last = lastUser(buffer);
        // The backward pass may run again, so what forward saved for it stays.
        if (!pause || pause->isBeforeInBlock(buffer) || last->isBeforeInBlock(pause))
          freedAfter[last].push_back(*buffer.getOffset());
      }
      for (Region &region : op.getRegions())
        plan(region.front());
      for (int64_t offset : freedAfter.lookup(&op))
        endOfLive.erase(offset);
    }
  }

  int64_t total = 0;

private:
  static Operation *lastUser(BufferOp buffer) {
    Operation *last = buffer;
    for (Operation *user : buffer->getUsers())
      if (Operation *step = buffer->getBlock()->findAncestorOpInBlock(*user);
          last->isBeforeInBlock(step))
        last = step;
    return last;
  }

  int64_t allocate(int64_t bytes) {
    int64_t offset = 0;
    for (auto [start, end] : endOfLive) {
      if (start - offset >= bytes)
        break;
      offset = end;
    }
    total = std::max(total, endOfLive[offset] = offset + bytes);
    return offset;
  }

  std::map<int64_t, int64_t> endOfLive;
};

struct PlanMemory : impl::PlanMemoryPassBase<PlanMemory> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    for (auto plan : getOperation().getOps<PlanOp>()) {
      WorkspacePlanner planner;
      planner.plan(*plan.getBody());
      plan.setWorkspace(planner.total);
    }
  }
};

} // namespace
} // namespace tcc
