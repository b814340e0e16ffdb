#include "compiler/driver/Trial.h"

#include "compiler/driver/Build.h"
#include "compiler/driver/Pipeline.h"
#include "dialect/Dialect.h"
#include "runtime/support/Error.h"
#include "runtime/support/TemporaryFolder.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace tcc {

TrialBuilder::TrialBuilder(const BatchedModel &model, const CompileOptions &options)
    : inputs(model.inputs) {
  this->options.winograd = options.winograd;
  for (Port &input : inputs)
    input.batched = false;
  llvm::raw_string_ostream out(bytecode);
  if (failed(writeBytecodeToFile(*model.module, out)))
    throw Error("internal error: the module could not be written as bytecode");
}

Model TrialBuilder::build(function_ref<void(ModuleOp)> change) const {
  DialectRegistry registry;
  registerDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  BatchedModel copy{parseSourceString<ModuleOp>(bytecode, &context), {1}, inputs};
  if (!copy.module)
    throw Error("internal error: the module could not be read back");
  for (auto function : llvm::make_early_inc_range(copy.module->getOps<func::FuncOp>()))
    if (function.getName() != "main")
      function.erase();
  change(*copy.module);
  for (auto [i, output] : llvm::enumerate(mainBody(*copy.module).back().getOperands()))
    copy.outputs.push_back({"output" + std::to_string(i), dtypeOf(output), shapeOf(output).vec()});

  TemporaryFolder folder;
  std::string library = folder.pathOf("trial.so");
  buildModel(std::move(copy), resolveTargets(options), {"trial", library}, options);
  return Model::open(library, nullptr);
}

Block &mainBody(ModuleOp module) { return module.lookupSymbol<func::FuncOp>("main").front(); }

} // namespace tcc
