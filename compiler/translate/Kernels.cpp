#include "compiler/translate/Kernels.h"

#include "runtime/support/Error.h"

#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

namespace tcc {
namespace {

/// Turns `kernel(buffers..., task, scratch)` into `kernel(buffers, task, scratch)`.
void takeBuffersFromTable(llvm::Function &kernel) {
  llvm::IRBuilder<> builder(kernel.getContext());
  llvm::Type *pointer = builder.getPtrTy();
  auto *type =
      llvm::FunctionType::get(builder.getVoidTy(), {pointer, builder.getInt64Ty(), pointer},
                              /*isVarArg=*/false);
  auto *step =
      llvm::Function::Create(type, llvm::Function::ExternalLinkage, "", kernel.getParent());
  step->takeName(&kernel);
  step->splice(step->begin(), &kernel);
  builder.SetInsertPoint(step->front().begin());
  unsigned buffers = kernel.arg_size() - 2;
  for (unsigned i = 0; i < buffers; ++i)
    kernel.getArg(i)->replaceAllUsesWith(
        builder.CreateLoad(pointer, builder.CreateConstGEP1_32(pointer, step->getArg(0), i)));
  kernel.getArg(buffers)->replaceAllUsesWith(step->getArg(1));
  kernel.getArg(buffers + 1)->replaceAllUsesWith(step->getArg(2));
  kernel.eraseFromParent();
}

} // namespace

std::unique_ptr<llvm::Module> translateKernels(mlir::ModuleOp module, llvm::LLVMContext &context) {
  mlir::registerBuiltinDialectTranslation(*module.getContext());
  mlir::registerLLVMDialectTranslation(*module.getContext());
  std::unique_ptr<llvm::Module> kernels = mlir::translateModuleToLLVMIR(module, context, "kernels");
  if (!kernels)
    throw Error("internal error: the kernels could not be translated to LLVM");
  for (llvm::Function *function : llvm::to_vector(llvm::make_pointer_range(*kernels)))
    if (!function->isDeclaration())
      takeBuffersFromTable(*function);
  return kernels;
}

} // namespace tcc
