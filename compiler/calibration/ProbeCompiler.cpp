#include "compiler/calibration/ProbeCompiler.h"

#include "dialect/Dialect.h"
#include "runtime/support/Error.h"
#include "runtime/support/TemporaryFolder.h"

#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Parser/Parser.h"

using namespace mlir;

namespace tcc {

ProbeCompiler::ProbeCompiler(const ModelGraphs &model, HostCompiler compile)
    : entry(model.entries.front()), compile(std::move(compile)) {
  entry.plans.resize(1);
  entry.outputs.clear();
  if (llvm::any_of(entry.inputs, std::mem_fn(&Port::batched)))
    entry.extents = {};
  for (Port &input : entry.inputs)
    input.batched = false;
  llvm::raw_string_ostream out(bytecode);
  if (failed(writeBytecodeToFile(*model.module, out)))
    throw Error("internal error: the module could not be written as bytecode");
}

Model ProbeCompiler::build(function_ref<void(Block &)> change) const {
  DialectRegistry registry;
  registry.insert<TccDialect, func::FuncDialect>();
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  ModelGraphs copy{parseSourceString<ModuleOp>(bytecode, &context), {entry}};
  if (!copy.module)
    throw Error("internal error: the module could not be read back");
  for (auto function : llvm::make_early_inc_range(copy.module->getOps<func::FuncOp>()))
    if (function.getName() != entry.plans.front().function)
      function.erase();
  Block &graph = copy.firstFunction().front();
  change(graph);
  for (auto [i, output] : llvm::enumerate(graph.back().getOperands()))
    copy.entries.front().outputs.push_back(
        {"output" + std::to_string(i), dtypeOf(output), Dims(typicalShapeOf(output)).vec(), false,
         entry.extents.allSymbols().empty() ? Sizes() : sizesOf(output)});

  TemporaryFolder folder;
  std::string library = folder.pathOf("probe.so");
  compile(std::move(copy), library);
  return Model::open(library, nullptr);
}

} // namespace tcc
