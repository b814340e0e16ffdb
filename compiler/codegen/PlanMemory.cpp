#include "compiler/codegen/Passes.h"
#include "dialect/Forms.h"
#include "dialect/PlanOps.h"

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
        place(buffer);
        Operation *last = lastUser(buffer);
        // The backward pass may run again, so what forward saved for it stays.
        if (!pause || pause->isBeforeInBlock(buffer) || last->isBeforeInBlock(pause))
          freedAfter[last].push_back(*buffer.getOffset());
      }
      stage += isa<ResizeOp>(op);
      for (Region &region : op.getRegions())
        plan(region.front());
      for (int64_t offset : freedAfter.lookup(&op))
        live.erase(offset);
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
    // The rest of its wave may run at the same time.
    for (Operation *next = last->getNextNode(); next; next = next->getNextNode())
      if (auto launch = dyn_cast<LaunchOp>(next); launch && launch.getJoins())
        last = launch;
      else if (launch)
        break;
    return last;
  }

  void place(BufferOp buffer) {
    int64_t bytes = alignedBytes(buffer).typical(), offset = 0;
    // A buffer that holds a result must not move when a later extent becomes known.
    auto above = live.begin(), lowest = above;
    for (auto other = above; stage > 0 && other != live.end();)
      if (other++->second.stage < stage)
        lowest = other;
    if (above != lowest)
      offset = std::prev(above = lowest)->second.end;
    for (; above != live.end() && above->first - offset < bytes; ++above)
      offset = above->second.end;
    buffer.setOffset(offset);
    total = std::max(total, offset + bytes);
    // At other extents the buffers keep their order, which each need know only of its neighbours.
    if (buffer->getParentOfType<PlanOp>().getSymbols()) {
      if (above != live.begin())
        addBelow(buffer, std::prev(above)->second.number);
      if (above != live.end())
        addBelow(above->second.buffer, count);
    }
    live[offset] = {buffer, count++, offset + bytes, stage};
  }

  static void addBelow(BufferOp buffer, int64_t number) {
    Shape below(buffer.getBelow().value_or(Dims()));
    below.push_back(number);
    buffer.setBelow(Dims(below));
  }

  struct Placed {
    BufferOp buffer;
    int64_t number, end, stage;
  };

  /// By their offsets.
  std::map<int64_t, Placed> live;
  int64_t count = 0;
  /// How many extents have been measured.
  int64_t stage = 0;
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
