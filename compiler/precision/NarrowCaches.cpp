#include "compiler/precision/Passes.h"
#include "compiler/transforms/Rewrite.h"
#include "dialect/Forms.h"
#include "dialect/IrregularOps.h"
#include "dialect/LinearOps.h"
#include "dialect/StateOps.h"

#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_NARROWCACHESPASS
#include "compiler/precision/Passes.h.inc"

namespace {

/// Makes an f32 result f16, and widens it for its users. Rows that are put into it are rounded.
void narrow(Value tensor) {
  SmallVector<OpOperand *> uses(llvm::make_pointer_range(tensor.getUses()));
  OpBuilder builder(tensor.getContext());
  builder.setInsertionPointAfterValue(tensor);
  TensorBuilder b(builder, tensor.getLoc());
  tensor.setType(b.tensorType(sizesOf(tensor), DType::F16));
  Value wide = b.cast(tensor, DType::F32);
  for (OpOperand *use : uses) {
    auto put = dyn_cast<ScatterOp>(use->getOwner());
    if (!put || put.getKind() || use != &put.getInputMutable()) {
      use->set(wide);
      continue;
    }
    builder.setInsertionPoint(put);
    put.getUpdatesMutable().assign(b.cast(put.getUpdates(), DType::F16));
    narrow(put);
  }
}

struct NarrowCaches : impl::NarrowCachesPassBase<NarrowCaches> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Graph)))
      return signalPassFailure();
    llvm::StringSet<> caches;
    getOperation().walk([&](AttentionOp attention) {
      for (Value operand : {attention.getKey(), attention.getValue()})
        if (StateOp state = findState(operand); state && dtypeOf(state) == DType::F32)
          caches.insert(state.getVariable());
    });
    getOperation().walk([&](StateOp state) {
      if (state.getValue())
        caches.erase(state.getVariable());
    });
    getOperation().walk([&](StateOp state) {
      if (caches.contains(state.getVariable()))
        narrow(state);
    });
    getOperation().walk([&](KeepOp keep) {
      OpBuilder builder(keep);
      if (caches.contains(keep.getVariable()))
        keep.getInputMutable().assign(
            TensorBuilder(builder, keep.getLoc()).cast(keep.getInput(), DType::F16));
    });
    eraseUnused(getOperation());
  }
};

} // namespace
} // namespace tcc
