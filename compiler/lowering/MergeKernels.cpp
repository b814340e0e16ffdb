#include "compiler/lowering/Passes.h"
#include "dialect/Forms.h"
#include "dialect/PlanOps.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_MERGEKERNELSPASS
#include "compiler/lowering/Passes.h.inc"

namespace {

struct MergeKernels : impl::MergeKernelsPassBase<MergeKernels> {
  void runOnOperation() override {
    if (failed(requireForm(getOperation(), Form::Kernels)))
      return signalPassFailure();
    DenseMap<llvm::hash_code, SmallVector<KernelOp>> distinct;
    llvm::StringMap<StringRef> replacements;
    llvm::StringMap<Sizes> symbols = symbolsOfKernels(getOperation());
    for (auto kernel : llvm::make_early_inc_range(getOperation().getOps<KernelOp>())) {
      llvm::hash_code hash = hash_value(TypeRange(kernel.getBody()->getArguments()));
      kernel.walk([&](Operation *op) {
        hash = llvm::hash_combine(hash, op->getName(), TypeRange(op->getResultTypes()));
      });
      SmallVector<KernelOp> &similar = distinct[hash];
      auto *twin = llvm::find_if(similar, [&](KernelOp other) {
        return kernel.getReadCount() == other.getReadCount() &&
               kernel.getTasks() == other.getTasks() &&
               symbols.lookup(kernel.getName()) == symbols.lookup(other.getName()) &&
               OperationEquivalence::isRegionEquivalentTo(&kernel.getRegion(), &other.getRegion(),
                                                          OperationEquivalence::IgnoreLocations);
      });
      if (twin == similar.end()) {
        similar.push_back(kernel);
        continue;
      }
      replacements[kernel.getName()] = twin->getName();
      kernel.erase();
    }
    getOperation().walk([&](LaunchOp launch) {
      if (StringRef name = replacements.lookup(launch.getKernel()); !name.empty())
        launch.setKernel(name);
    });
  }
};

} // namespace
} // namespace tcc
