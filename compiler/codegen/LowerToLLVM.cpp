#include "compiler/codegen/Indices.h"
#include "compiler/codegen/Passes.h"
#include "compiler/lowering/Loops.h"
#include "dialect/Forms.h"
#include "dialect/KernelOps.h"
#include "dialect/PlanOps.h"

#include "mlir/Conversion/AffineToStandard/AffineToStandard.h"
#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/LLVMCommon/ConversionTarget.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_LOWERTOLLVMPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

/// The function takes the kernel's buffers, the number of a task and its scratch memory.
func::FuncOp buildFunction(KernelOp kernel) {
  IRRewriter rewriter(kernel);
  Location location = kernel.getLoc();
  Block &body = *kernel.getBody();
  Value task = body.addArgument(rewriter.getIndexType(), location);
  Value scratch = body.addArgument(
      MemRefType::get(kernel.getScratch().value_or(0).typical(), rewriter.getI8Type()), location);
  auto function = func::FuncOp::create(rewriter, location, kernel.getName(),
                                       rewriter.getFunctionType(body.getArgumentTypes(), {}));
  function.setPrivate();
  function.getBody().takeBody(kernel.getRegion());
  rewriter.setInsertionPointToEnd(&body);
  func::ReturnOp::create(rewriter, location);
  function.walk([&](TaskOp op) { rewriter.replaceOp(op, task); });
  function.walk([&](ScratchOp op) {
    rewriter.setInsertionPoint(op);
    Value offset = LoopBuilder(rewriter, location).index(op.getOffset().value_or(0));
    rewriter.replaceOpWithNewOp<memref::ViewOp>(op, op.getType(), scratch, offset, ValueRange());
  });
  return function;
}

struct LowerToLLVM : impl::LowerToLLVMPassBase<LowerToLLVM> {
  void runOnOperation() override {
    ModuleOp module = getOperation();
    if (failed(requireForm(module, Form::Kernels)))
      return signalPassFailure();
    llvm::StringMap<Sizes> symbols = symbolsOfKernels(module);
    module->setDiscardableAttrs(DictionaryAttr::get(&getContext()));
    for (Operation &op : llvm::make_early_inc_range(module.getOps())) {
      if (auto kernel = dyn_cast<KernelOp>(op))
        expandIndices(buildFunction(kernel), symbols.lookup(kernel.getName()));
      op.erase();
    }
    // Where the processor has no such instruction, `fma` calls libm, but `fmuladd` rounds twice.
    module.walk([](math::FmaOp fma) {
      OpBuilder builder(fma);
      fma.replaceAllUsesWith(Value(
          LLVM::FMulAddOp::create(builder, fma.getLoc(), fma.getA(), fma.getB(), fma.getC())));
      fma.erase();
    });

    LowerToLLVMOptions options(&getContext());
    options.useBarePtrCallConv = true;
    LLVMTypeConverter converter(&getContext(), options);
    RewritePatternSet patterns(&getContext());
    populateAffineToStdConversionPatterns(patterns);
    populateSCFToControlFlowConversionPatterns(patterns);
    arith::populateArithToLLVMConversionPatterns(converter, patterns);
    cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
    populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
    populateFuncToLLVMConversionPatterns(converter, patterns);
    populateMathToLLVMConversionPatterns(converter, patterns);
    populateVectorToLLVMConversionPatterns(converter, patterns);
    LLVMConversionTarget target(getContext());
    target.addLegalOp<ModuleOp>();
    if (failed(applyFullConversion(module, target, std::move(patterns))))
      signalPassFailure();
  }
};

} // namespace
} // namespace tcc
