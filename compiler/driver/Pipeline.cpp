#include "compiler/driver/Pipeline.h"

#include "compiler/codegen/Passes.h"
#include "compiler/lowering/Passes.h"
#include "compiler/transforms/Passes.h"
#include "dialect/Dialect.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace tcc {
namespace {

/// Each op by itself, in scalar loops that MLIR generates: the reference for the other pipeline.
void addPlainPasses(OpPassManager &passes) {
  passes.addPass(createDecomposePass({.explicitPadding = true}));
  passes.addPass(createFusePass({.alone = true}));
  passes.addPass(createAssignLayoutPass());
  passes.addPass(createLowerToLinalgPass());
  passes.addPass(createMergeKernelsPass());
  passes.addPass(createConvertLinalgToLoopsPass());
}

void addGraphPasses(OpPassManager &passes) {
  // Padding can join a window only while it is still one op.
  passes.addPass(createSimplifyPass());
  passes.addPass(createDecomposePass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createCSEPass());
  passes.addPass(createFusePass());
  passes.addPass(createAssignLayoutPass());
}

void addKernelPasses(OpPassManager &passes, const CompileOptions &options) {
  passes.addPass(createSchedulePass({.winograd = options.winograd}));
  // A chain's blocks must start on the panels of packed weights, so it comes after the schedule.
  passes.addPass(createFormChainsPass());
  passes.addPass(createLowerToLinalgPass());
  passes.addPass(createMergeKernelsPass());
  // Expanded first, the polynomials of neighbouring vectors can be interleaved.
  passes.addPass(createExpandMathPass());
  passes.addPass(createVectorizePass());
}

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<TccDialect, func::FuncDialect, memref::MemRefDialect>();
}

void buildPipeline(OpPassManager &passes, const CompileOptions &options) {
  if (options.optimize) {
    addGraphPasses(passes);
    addKernelPasses(passes, options);
  } else {
    addPlainPasses(passes);
  }
  passes.addPass(createExpandMathPass());
  passes.addPass(createPlanMemoryPass());
}

} // namespace tcc
