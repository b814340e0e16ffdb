#include "compiler/backend/Backend.h"

#include "compiler/backend/Header.h"
#include "compiler/backend/Image.h"
#include "compiler/backend/Linker.h"
#include "compiler/backend/MachineCode.h"
#include "compiler/backend/RuntimeModule.h"
#include "runtime/support/Error.h"
#include "runtime/support/OutputFile.h"

#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Path.h"

namespace tcc {
namespace {

int64_t mostOfAnyPlan(llvm::ArrayRef<Plan> plans, int64_t Plan::*bytes) {
  int64_t most = 0;
  for (const Plan &plan : plans)
    most = std::max(most, plan.*bytes);
  return llvm::alignTo(most, 64);
}

/// The core trusts its tables, so a mistake in them must stop here.
void verify(const llvm::Module &kernels, const Program &program) {
  auto require = [](bool holds, const std::string &what) {
    if (!holds)
      throw Error("internal error: " + what);
  };
  std::string problems;
  llvm::raw_string_ostream log(problems);
  bool broken = llvm::verifyModule(kernels, &log);
  require(!broken, problems);
  require(!program.plans.empty() && program.plans.back().batch == 1, "no plan for a batch of one");
  for (const Plan *plan : allPlans(program)) {
    for (const Step &step : plan->steps) {
      require(step.layer >= 0 && step.layer < std::ssize(plan->layers), "a step has no layer");
      require(!step.arguments.empty(), "a step has no arguments");
      for (int64_t need : step.needs)
        require(need >= 0 && need < &step - plan->steps.data(), "a step needs a later one");
      require(step.tasks >= 0 && step.tasks <= INT32_MAX, "a step has too many tasks");
      require(step.kernel.empty() ? step.arguments.size() == 1
                                  : kernels.getFunction(step.kernel) != nullptr,
              "a step is neither a check nor a kernel");
    }
  }
}

} // namespace

bool EmittedModel::hasRuntimeBatch() const {
  return llvm::any_of(llvm::concat<const Port>(program.inputs, program.outputs),
                      [](const Port &port) { return port.batched; });
}

int64_t workspaceBytes(llvm::ArrayRef<Plan> plans) {
  return mostOfAnyPlan(plans, &Plan::workspaceBytes);
}

int64_t scratchBytes(llvm::ArrayRef<Plan> plans) {
  return mostOfAnyPlan(plans, &Plan::scratchBytes);
}

std::vector<const Plan *> allPlans(const Program &program) {
  std::vector<const Plan *> plans;
  for (const Plan &plan : program.plans)
    plans.push_back(&plan);
  if (program.training)
    plans.push_back(&program.training->plan);
  return plans;
}

bool isNativeOutput(const std::string &output) {
  return llvm::is_contained({".so", ".o", ".a", ".ll", ".s"}, llvm::sys::path::extension(output));
}

void emitModel(std::unique_ptr<llvm::Module> kernels, Program &program, const Target &target,
               const EmitOptions &options) {
  assert(isNativeOutput(options.output));
  verify(*kernels, program);
  EmittedModel model{program, target, options};
  prepareKernels(*kernels, model);

  llvm::StringRef extension = llvm::sys::path::extension(options.output);
  if (extension == ".ll")
    return writeFile(options.output, printKernelIr(*kernels, model));
  if (extension == ".s")
    return writeFile(options.output, printKernelAssembly(*kernels, model));

  bool shared = extension == ".so";
  OutputFile library(options.output, /*executable=*/shared);
  OutputFile header(llvm::StringRef(options.output).drop_back(extension.size()).str() + ".h");
  header.write(generateHeader(model));

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> runtime = buildRuntimeModule(context, model);
  std::vector<std::string> imports = libcFunctions(*runtime);
  std::string image =
      linkObjects(generateObjects(*runtime, std::move(kernels), model), imports, shared);
  if (extension == ".a")
    writeArchive(std::move(image), program, library);
  else
    writeImage(std::move(image), program, library);
  OutputFile::commitTogether({&library, &header});
}

} // namespace tcc
