#include "compiler/backend/Backend.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/MachineCode.h"
#include "compiler/backend/Names.h"
#include "compiler/backend/ObjectFormat.h"
#include "compiler/backend/RuntimeModule.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"
#include "runtime/support/UsageError.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Path.h"

namespace tcc {
namespace {

void require(bool holds, const std::string &what) {
  if (!holds)
    throw Error("internal error: " + what);
}

void verify(const llvm::Module &kernels, const Plan &plan, bool open, bool hasState) {
  require(open || !plan.condition, "a plan of fixed shapes has a condition");
  for (auto [i, buffer] : llvm::enumerate(plan.buffers))
    for (int64_t below : buffer.below)
      require(below >= 0 && below < i, "a buffer lies above a later one");
  for (const Step &step : plan.steps) {
    require(step.layer >= 0 && step.layer < std::ssize(plan.layers), "a step has no layer");
    for (int64_t need : step.needs)
      require(need >= 0 && need < &step - plan.steps.data(), "a step needs a later one");
    for (const Address &address : llvm::concat<const Address>(step.reads, step.writes)) {
      require(address.region != Address::Region::Buffer ||
                  (open && address.port >= 0 && address.port < std::ssize(plan.buffers)),
              "a step uses a buffer that the plan lacks");
      require(address.region != (open ? Address::Region::Workspace : Address::Region::Extents) &&
                  (hasState || address.region != Address::Region::State),
              "a step uses memory of another kind of model");
    }
    require(step.tasks.typical() <= INT32_MAX / 2, "a step has too many tasks");
    require(step.kind != TccStepLaunch || kernels.getFunction(step.kernel), "a step has no kernel");
  }
}

/// The core trusts its tables, so a mistake in them must stop here.
void verify(const llvm::Module &kernels, const Program &program) {
  std::string problems;
  llvm::raw_string_ostream log(problems);
  bool broken = llvm::verifyModule(kernels, &log);
  require(!broken, problems);
  require(!program.entries.empty() && program.entries.size() <= TccMostEntries,
          "a model has no entry point, or too many");
  for (const EntryPoint &entry : program.entries) {
    require(!entry.plans.empty() && entry.plans.back().batch == 1 && !entry.plans.back().condition,
            "no plan for a batch of one");
    require(isOpen(entry) || entry.extents.symbols.size() <= 1, "a batch has several extents");
    for (const Symbol &symbol : entry.extents.symbols)
      require(isIdentifier(symbol.name), "the name of an extent is no identifier");
    for (const Plan &plan : entry.plans)
      verify(kernels, plan, isOpen(entry), program.state.has_value());
  }
  if (program.training)
    verify(kernels, program.training->plan, !program.training->extents.symbols.empty(),
           /*hasState=*/false);
}

std::optional<LibraryKind> kindOf(const std::string &output, const Platform &platform) {
  std::vector<llvm::StringRef> extensions = ObjectFormat::of(platform).extensions();
  auto found = llvm::find(extensions, llvm::sys::path::extension(output));
  if (found == extensions.end())
    return std::nullopt;
  return static_cast<LibraryKind>(found - extensions.begin());
}

/// The first platform that has such libraries, or null.
const Platform *platformFor(const std::string &output) {
  for (const Platform &platform : allPlatforms())
    if (kindOf(output, platform))
      return &platform;
  return nullptr;
}

} // namespace

int64_t mostEmbeddedBytes(const Platform &platform) {
  return ObjectFormat::of(platform).mostEmbeddedBytes();
}

void checkPlatform(const Platform &platform, const std::string &output) {
  if (const Platform *other = platformFor(output); other && !kindOf(output, platform))
    throw UsageError("the output " + quote(output) + " must end in " +
                     llvm::join(ObjectFormat::of(platform).extensions(), " or ") + " for " +
                     platform.name + "; a " + llvm::sys::path::extension(output).str() +
                     " needs --target " + other->name);
  if (embedded::coreBitcode(platform).empty())
    throw Error("this tcc was built without the C library's headers for " + platform.name +
                "; install " + platform.packages + ", run cmake again and rebuild");
}

std::string weightsFileName(const EmitOptions &options) {
  return withExtension(llvm::sys::path::filename(options.output), ".tccweights");
}

bool isNativeOutput(const std::string &output) {
  return platformFor(output) || output.ends_with(".ll") || output.ends_with(".s");
}

void emitModel(std::vector<Variant> variants, const EmitOptions &options) {
  assert(isNativeOutput(options.output));
  for (const Variant &variant : variants)
    verify(*variant.kernels, variant.program);
  EmittedModel model{variants, options};
  const ObjectFormat &format = ObjectFormat::of(*model.target.platform);
  format.checkSize(model);
  std::unique_ptr<llvm::Module> kernels = joinKernels(variants, model);

  llvm::StringRef extension = llvm::sys::path::extension(options.output);
  if (extension == ".ll")
    return writeFile(options.output, printKernelIr(*kernels, model));
  if (extension == ".s")
    return writeFile(options.output, printKernelAssembly(*kernels, model));

  Linkable code{.kind = *kindOf(options.output, *model.target.platform),
                .weights = {model.program.weightsBytes, model.program.writeWeights}};
  ModelFiles files(options.output, /*executable=*/extension == ".so" || extension == ".dll");
  // The library holds the checksum of separate weights, so they come first.
  if (options.separateWeights)
    model.weightsHeader =
        writeWeightsFile(std::exchange(code.weights, {}), files.add(".tccweights"));

  std::unique_ptr<llvm::Module> runtime = buildRuntimeModule(kernels->getContext(), model);
  listSymbols(*runtime, code);
  code.objects = format.needsOneObject(code.kind)
                     ? std::vector{generateOneObject(*runtime, std::move(kernels), model)}
                     : generateObjects(*runtime, std::move(kernels), model);
  format.write(std::move(code), model, files);
  files.commit();
}

} // namespace tcc
