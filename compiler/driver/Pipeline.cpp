// Every stage of the compiler, in the order in which they run. `runPipeline` at the end joins them.

#include "compiler/driver/Pipeline.h"

#include "compiler/backend/Backend.h"
#include "compiler/calibration/Importance.h"
#include "compiler/calibration/Planner.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/driver/PassRunner.h"
#include "compiler/frontend/Entries.h"
#include "compiler/frontend/Training.h"
#include "compiler/import/saved/Format.h"
#include "compiler/lowering/Passes.h"
#include "compiler/precision/Passes.h"
#include "compiler/transforms/Passes.h"
#include "compiler/translate/Kernels.h"
#include "compiler/translate/Plans.h"
#include "runtime/support/Failure.h"
#include "runtime/support/OutputFile.h"
#include "runtime/support/Text.h"
#include "runtime/support/UsageError.h"

#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

using namespace mlir;

namespace tcc {
namespace {

/// 1. Reads the files into a graph for each plan. A training step is differentiated here.
ModelGraphs importGraphs(MLIRContext &context, ArrayRef<EntrySource> sources,
                         const CompileOptions &options, bool severalPlans) {
  ModelGraphs model = importEntries(context, sources, options.source, severalPlans);
  const std::string &path = sources.front().path;
  if (options.source.train)
    inFile(path, [&] {
      addTrainingStep(model, path, options.source, options.training, options.passes.exact);
    });
  releaseUnusedConstants(*model.module);
  return model;
}

/// 2. Leaves only the ops that have a lowering, with constants and scales folded.
void addSimplifyingPasses(OpPassManager &passes, const PassOptions &options) {
  passes.addPass(createLimitLibertiesPass({.exact = options.exact}));
  passes.addPass(createUseIntegersPass({.exact = options.exact}));
  // Padding can join a window only while it is still one op.
  passes.addPass(createSimplifyPass());
  passes.addPass(createDecomposePass());
  passes.addPass(createHoistSlicesPass());
  passes.addPass(createSimplifyPass());
  passes.addPass(createCSEPass());
  passes.addPass(createHoistChecksPass());
}

void buildLibrary(ModelGraphs model, ArrayRef<Target> targets, EmitOptions emit,
                  const PassOptions &options);

HostCompiler probeCompiler(bool winograd) {
  return [winograd](ModelGraphs probe, const std::string &library) {
    buildLibrary(std::move(probe), resolveTargets({}), {"probe", library}, {.winograd = winograd});
  };
}

/// 3. With `--weight-type` and samples, finds which weights matter most. The passes would free the
/// constants of any other module in their context, so they get the model anew.
void calibrateWeights(ModelGraphs &model, ArrayRef<EntrySource> sources,
                      const CompileOptions &options) {
  MLIRContext context(model.module->getContext()->getDialectRegistry(),
                      MLIRContext::Threading::DISABLED);
  ModelGraphs copy = importGraphs(context, sources, options, /*severalPlans=*/false);
  runPasses(*copy.module,
            [&](OpPassManager &passes) { addSimplifyingPasses(passes, options.passes); });
  markImportance(*model.module, copy, *options.calibration, probeCompiler(options.passes.winograd));
}

/// 3. With `--precision`, gives the layers that gain from it narrow operands.
PrecisionReport lowerPrecision(ModelGraphs &model, const CompileOptions &options) {
  if (options.source.train)
    throw Error("training needs --precision f32");
  if (options.precision.type == Precision::Int8 && !options.calibration)
    throw Error("--precision int8 needs --calibration");
  // Batch norm must be in the weights before they are rounded.
  runPasses(*model.module,
            [&](OpPassManager &passes) { addSimplifyingPasses(passes, options.passes); });

  PrecisionOptions precision = options.precision;
  precision.winograd = options.passes.winograd;
  auto [plan, report] =
      planPrecision(model, precision, options.calibration.get(), probeCompiler(precision.winograd));
  if (plan.empty())
    model.warnings.emplace_back("--precision changes nothing: the model has no convolution or "
                                "linear layer in f32 that is left to lower");
  lowerLayers(*model.module, plan);
  return report;
}

/// 4. Groups the ops into regions, and gives results and weights their final form in memory. The
/// code for several machines shares this. At `-O0`, each op stays by itself.
void addGraphPasses(OpPassManager &passes, const PassOptions &options, const Machine &machine) {
  if (options.optimize) {
    passes.addPass(createSinkConstantsPass());
    // Folding would widen the weights, and the liberties are judged on the model as it came.
    passes.addPass(createLimitLibertiesPass({.exact = options.exact}));
    passes.addPass(createNarrowWeightsPass(
        {options.weights, machine.hasBf16Dot, llvm::to_vector(options.keepFloat)}));
    if (options.weights != WeightType::AsGiven && !options.exact)
      passes.addPass(createNarrowCachesPass());
    addSimplifyingPasses(passes, options);
  } else {
    passes.addPass(createLimitLibertiesPass({.exact = options.exact}));
    passes.addPass(createDecomposePass({.explicitPadding = true, .streams = false}));
  }
  passes.addPass(createFusePass({.alone = !options.optimize}));
  passes.addPass(createAssignLayoutPass());
  if (options.optimize) {
    passes.addPass(createSchedulePass({.winograd = options.winograd}));
    passes.addPass(createPackWeightsPass());
  }
}

/// 5. Makes one machine's kernels, and the plans that launch them. Any machine but the one that the
/// graph passes ran for must `retile`. At `-O0`, the kernels are MLIR's scalar loops.
void addKernelPasses(OpPassManager &passes, const PassOptions &options, bool retile) {
  if (options.optimize && retile)
    passes.addPass(createRetilePass());
  // A chain's blocks must start on the panels of packed weights, so it comes after those.
  if (options.optimize)
    passes.addPass(createFormChainsPass());
  passes.addPass(createLowerToLinalgPass());
  passes.addPass(createMergeKernelsPass());
  // Expanded first, the polynomials of neighbouring vectors can be interleaved.
  passes.addPass(createExpandMathPass());
  if (options.optimize) {
    passes.addPass(createVectorizePass());
    passes.addPass(createExpandDotsPass());
    passes.addPass(createExpandMathPass());
  } else {
    passes.addPass(createLowerToLoopsPass());
  }
  passes.addPass(createFormTasksPass());
  passes.addPass(createPlanMemoryPass());
}

/// 6. Leaves MLIR: the plans become tables, and the kernels LLVM IR.
Variant translate(ModuleOp module, const ModelGraphs &model, const Target &target,
                  WeightsBlob &weights, llvm::LLVMContext &context) {
  Variant variant{target};
  StateMemory state(module, weights);
  for (const EntryGraphs &graphs : model.entries) {
    EntryPoint &entry = variant.program.entries.emplace_back(EntryPoint{graphs});
    for (const PlanGraph &graph : graphs.plans) {
      Plan plan =
          readPlan(module.lookupSymbol<PlanOp>(graph.function), graph.batch, weights, state);
      plan.condition = graph.condition;
      entry.plans.insert(entry.plans.begin(), std::move(plan));
    }
    for (const KeptLength &length : graphs.extents.lengths)
      state.addLength(length.symbol.name);
  }
  variant.program.state = state.layout;
  if (model.training)
    variant.program.training =
        readTrainingPlan(module.lookupSymbol<PlanOp>(trainingEntry), *model.training, weights);
  runPasses(module, [](OpPassManager &passes) { passes.addPass(createLowerToLLVMPass()); });
  variant.kernels = translateKernels(module, context);
  return variant;
}

/// 7. Generates machine code, links it, and writes the files.
void emitFiles(std::vector<Variant> variants, WeightsBlob &weights, EmitOptions emit) {
  Program &first = variants.front().program;
  weights.moveInto(first);
  if (!emit.separateWeights && first.weightsBytes > mostEmbeddedBytes) {
    emit.separateWeights = true;
    llvm::errs() << "tcc: note: " << formatBytes(first.weightsBytes)
                 << " of weights are too many to embed, so they go beside the library, into "
                 << quote(weightsFileName(emit)) << "\n";
  }
  emitModel(std::move(variants), emit);
}

/// Stages 4 to 7.
void buildLibrary(ModelGraphs model, ArrayRef<Target> targets, EmitOptions emit,
                  const PassOptions &options) {
  setMachine(*model.module, targets.front().machine);
  runPasses(*model.module, [&](OpPassManager &passes) {
    addGraphPasses(passes, options, targets.front().machine);
  });

  llvm::LLVMContext context;
  WeightsBlob weights;
  std::vector<Variant> variants;
  for (const Target &target : targets) {
    OwningOpRef<ModuleOp> module =
        &target == &targets.back() ? model.module.release() : model.module->clone();
    setMachine(*module, target.machine);
    runPasses(*module, [&](OpPassManager &passes) {
      addKernelPasses(passes, options, /*retile=*/!variants.empty());
    });
    variants.push_back(translate(*module, model, target, weights, context));
  }
  emitFiles(std::move(variants), weights, std::move(emit));
}

/// Refuses what does not go together, before the long work.
void checkRequest(ArrayRef<EntrySource> sources, bool native, const CompileOptions &options) {
  checkEntryNames(llvm::map_to_vector(sources, std::mem_fn(&EntrySource::name)));
  auto refuse = [](bool isAsked, const char *message) {
    if (isAsked)
      throw UsageError(message);
  };
  bool hasState = options.source.keepState || !options.source.ties.empty();
  bool narrows = options.passes.weights != WeightType::AsGiven;
  refuse(options.source.train && (sources.size() > 1 || hasState || narrows),
         "a model that is trained has one entry point, no state and no --weight-type");
  refuse(sources.size() > 1 && (options.calibration || options.precision.type != Precision::F32),
         "--precision and --calibration are for a model with one entry point; --weight-type needs "
         "neither");
  refuse(!native && (sources.size() > 1 || !options.source.ties.empty() || narrows),
         "a saved module holds one entry point, without --state or --weight-type; give those when "
         "compiling it");
  refuse(narrows && !options.passes.optimize, "--weight-type does not go with -O0");
}

} // namespace

void runPipeline(MLIRContext &context, ArrayRef<EntrySource> sources, const std::string &output,
                 const CompileOptions &options) {
  std::vector<Target> targets = resolveTargets(options.target);
  requireRuntimeCore(targets.front());
  bool native = isNativeOutput(output), optimize = options.passes.optimize;
  EmitOptions emit{native ? symbolPrefix(options.name, output) : "", output, optimize,
                   options.profile, options.separateWeights};

  checkRequest(sources, native, options);
  ModelGraphs model = importGraphs(context, sources, options, native && optimize);
  std::optional<PrecisionReport> report;
  if (options.precision.type != Precision::F32)
    report = lowerPrecision(model, options);
  else if (options.calibration)
    calibrateWeights(model, sources, options);
  for (const std::string &warning : model.warnings)
    llvm::errs() << "tcc: warning: " << warning << "\n";
  if (native)
    buildLibrary(std::move(model), targets, emit, options.passes);
  else
    writeFile(output, output.ends_with(".mlir") ? moduleAsText(*model.module)
                                                : moduleAsBytecode(*model.module));
  if (report && options.calibration)
    options.calibration->report(*report);
}

void addPassesToPlans(OpPassManager &passes, const PassOptions &options) {
  addGraphPasses(passes, options, Machine());
  addKernelPasses(passes, options, /*retile=*/false);
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<TccDialect, func::FuncDialect, memref::MemRefDialect>();
}

} // namespace tcc
