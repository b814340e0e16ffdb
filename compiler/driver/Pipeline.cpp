// Every stage of the compiler, in the order in which they run. `runPipeline` at the end joins them.

#include "compiler/driver/Pipeline.h"

#include "compiler/backend/Backend.h"
#include "compiler/calibration/Importance.h"
#include "compiler/calibration/Planner.h"
#include "compiler/codegen/Machine.h"
#include "compiler/codegen/Passes.h"
#include "compiler/driver/PassRunner.h"
#include "compiler/export/Onnx.h"
#include "compiler/frontend/Batches.h"
#include "compiler/frontend/Entries.h"
#include "compiler/frontend/Training.h"
#include "compiler/import/saved/Format.h"
#include "compiler/lowering/Passes.h"
#include "compiler/precision/Passes.h"
#include "compiler/transforms/Passes.h"
#include "compiler/translate/Kernels.h"
#include "compiler/translate/Plans.h"
#include "compiler/tuning/Trial.h"
#include "dialect/PackedOps.h"
#include "dialect/RegionOps.h"
#include "runtime/io/Hints.h"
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

void printWarnings(const ModelGraphs &model) {
  for (const std::string &warning : model.warnings)
    llvm::errs() << "tcc: warning: " << warning << "\n";
}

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
                  const PassOptions &options, Trial *trial = nullptr);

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
PrecisionReport lowerPrecision(ModelGraphs &model, ArrayRef<Target> targets,
                               const CompileOptions &options) {
  if (options.source.train)
    throw Error("training needs --precision f32");
  if (options.precision.type == Precision::Int8 && !options.calibration)
    throw Error("--precision int8 needs --calibration");
  // Batch norm must be in the weights before they are rounded.
  runPasses(*model.module,
            [&](OpPassManager &passes) { addSimplifyingPasses(passes, options.passes); });

  PrecisionOptions precision = options.precision;
  precision.winograd = options.passes.winograd;
  precision.smallPairs = llvm::any_of(targets, [](const Target &target) {
    return !target.machine.hasInt8Dot && target.machine.shortDotBytes > 0;
  });
  auto [plan, report] =
      planPrecision(model, precision, options.calibration.get(), probeCompiler(precision.winograd));
  if (plan.empty())
    model.warnings.emplace_back("--precision changes nothing: the model has no convolution or "
                                "linear layer in f32 that is left to lower");
  lowerLayers(*model.module, plan);
  return report;
}

/// 4. Groups the ops into regions, and gives their results an order in memory. At `-O0`, each op
/// stays by itself.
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
}

/// 5. Chooses the tiles of the most capable machine, and gives the weights their final form. The
/// code for several machines shares this.
void addSchedulingPasses(OpPassManager &passes, const PassOptions &options, bool narrowPanels) {
  if (!options.optimize)
    return;
  passes.addPass(createSchedulePass({options.winograd, narrowPanels}));
  passes.addPass(createPackWeightsPass());
}

/// 6. Forms one machine's chains, whose blocks must start on the panels of packed weights. Any
/// machine but the most capable must `retile`.
void addChainPasses(OpPassManager &passes, const PassOptions &options, bool retile) {
  if (options.optimize && retile)
    passes.addPass(createRetilePass());
  if (options.optimize)
    passes.addPass(createFormChainsPass());
}

/// 7. Makes one machine's kernels, and the plans that launch them. At `-O0`, the kernels are MLIR's
/// scalar loops.
void addKernelPasses(OpPassManager &passes, const PassOptions &options) {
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
  if (options.optimize)
    passes.addPass(createFormWavesPass());
  passes.addPass(createPlanMemoryPass());
}

/// 8. Leaves MLIR: the plans become tables, and the kernels LLVM IR.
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

/// 9. Generates machine code, links it, and writes the files.
void emitFiles(std::vector<Variant> variants, WeightsBlob &weights, EmitOptions emit) {
  Program &first = variants.front().program;
  weights.moveInto(first);
  if (!emit.separateWeights &&
      first.weightsBytes > mostEmbeddedBytes(*variants.front().target.platform)) {
    emit.separateWeights = true;
    llvm::errs() << "tcc: note: " << formatBytes(first.weightsBytes)
                 << " of weights are too many to embed, so they go beside the library, into "
                 << quote(weightsFileName(emit)) << "\n";
  }
  emitModel(std::move(variants), emit);
}

bool usesDots(ModuleOp module) {
  auto check = [](FusedOp region) {
    Anchor anchor = region.getAnchor();
    auto packed = dyn_cast_or_null<PackedMatmulOp>(anchor.getOperation());
    std::optional<ProductShape> shape = anchor ? anchor.getProductShape() : std::nullopt;
    bool isNarrow = packed ? dtypeOf(packed.getInput()) != DType::F32 : shape && shape->wordsOf;
    return isNarrow ? WalkResult::interrupt() : WalkResult::advance();
  };
  return module.walk(check).wasInterrupted();
}

/// Stages 4 to 9.
void buildLibrary(ModelGraphs model, ArrayRef<Target> targets, EmitOptions emit,
                  const PassOptions &options, Trial *trial) {
  runPasses(*model.module, [&](OpPassManager &passes) {
    addGraphPasses(passes, options, targets.front().machine);
  });
  if (!options.optimize || !usesDots(*model.module))
    targets = targets.drop_while(std::mem_fn(&Target::onlyAddsDots));
  const Machine &widest = targets.front().machine;
  setMachine(*model.module, widest);
  if (trial)
    trial->askFor(*model.module, targets.front());
  // A panel of one cache line is a whole tile of a narrower machine.
  bool narrowPanels = targets.size() > 1 && widest.vectorBytes == 64 &&
                      !StringRef(targets.back().features).contains("avx512");
  runPasses(*model.module,
            [&](OpPassManager &passes) { addSchedulingPasses(passes, options, narrowPanels); });

  llvm::LLVMContext context;
  WeightsBlob weights;
  std::vector<Variant> variants;
  for (const Target &target : targets) {
    OwningOpRef<ModuleOp> module =
        &target == &targets.back() ? model.module.release() : model.module->clone();
    setMachine(*module, target.machine);
    runPasses(*module, [&](OpPassManager &passes) {
      addChainPasses(passes, options, /*retile=*/!variants.empty());
    });
    if (trial && variants.empty())
      trial->record(*module);
    runPasses(*module, [&](OpPassManager &passes) { addKernelPasses(passes, options); });
    variants.push_back(translate(*module, model, target, weights, context));
  }
  emitFiles(std::move(variants), weights, std::move(emit));
}

/// They speak of the model's own first output.
std::string hintsOf(ArrayRef<EntrySource> sources, const CompileOptions &options) {
  return options.source.outputLayers.empty() ? readHints(InputFile::open(sources.front().path))
                                             : "";
}

/// In place of all the stages after the first. A run-time batch is an extent like any other there.
void exportAsOnnx(MLIRContext &context, const EntrySource &source, const std::string &output,
                  const CompileOptions &options) {
  ImportOptions reading = options.source;
  reading.program = source.program;
  ModelGraphs model = graphsOf(importModel(context, source.path, reading, /*batch=*/std::nullopt));
  if (llvm::any_of(model.entries.front().inputs, std::mem_fn(&Port::batched)))
    model.warnings.emplace_back("a saved module's run-time batch becomes a batch of one; write the "
                                "original model as ONNX to keep it open");
  printWarnings(model);
  runPasses(*model.module, [&](OpPassManager &passes) {
    passes.addPass(createSinkConstantsPass());
    passes.addPass(createLimitLibertiesPass({.exact = options.passes.exact}));
  });
  inFile(source.path, [&] {
    writeOnnx(model.firstFunction(), model.entries.front(),
              {output, options.separateWeights, hintsOf(source, options)});
  });
}

/// Refuses what does not go together, before the long work.
void checkRequest(ArrayRef<EntrySource> sources, const std::string &output,
                  const CompileOptions &options) {
  bool native = isNativeOutput(output);
  checkEntryNames(llvm::map_to_vector(sources, std::mem_fn(&EntrySource::name)));
  auto refuse = [](bool isAsked, const char *message) {
    if (isAsked)
      throw UsageError(message);
  };
  bool hasState = options.source.keepState || !options.source.ties.empty();
  bool narrows = options.passes.weights != WeightType::AsGiven;
  refuse(output.ends_with(".onnx") &&
             (sources.size() > 1 || hasState || narrows || options.source.train ||
              options.precision.type != Precision::F32),
         "an ONNX file holds one model as it came, without state, --train, --precision or "
         "--weight-type");
  refuse(options.source.train && (sources.size() > 1 || hasState || narrows),
         "a model that is trained has one entry point, no state and no --weight-type");
  refuse(sources.size() > 1 && (options.calibration || options.precision.type != Precision::F32),
         "--precision and --calibration are for a model with one entry point; --weight-type needs "
         "neither");
  refuse(!native && (sources.size() > 1 || !options.source.ties.empty() || narrows),
         "a saved module holds one entry point, without --state or --weight-type; give those when "
         "compiling it");
  refuse((options.tuning.search || !options.tuning.file.empty()) &&
             (!native || !options.passes.optimize || StringRef(options.target.cpu).contains(',')),
         "--autotune and --tuning are for a library with one --cpu, and do not go with -O0");
  refuse(narrows && !options.passes.optimize, "--weight-type does not go with -O0");
  refuse(Platform::of(options.target.triple).system == System::Wasm &&
             (options.source.train || options.profile),
         "--train and --profile are not available for wasm32");
}

} // namespace

void runPipeline(MLIRContext &context, ArrayRef<EntrySource> sources, const std::string &output,
                 const CompileOptions &options, Trial *trial) {
  bool isTimed = trial && trial->isTimed;
  std::vector<Target> targets = resolveTargets(options.target);
  checkPlatform(*targets.front().platform, output);
  bool native = isNativeOutput(output), optimize = options.passes.optimize;
  EmitOptions emit{native ? symbolPrefix(options.name, output) : "", output, optimize,
                   options.profile || isTimed, options.separateWeights};

  checkRequest(sources, output, options);
  if (output.ends_with(".onnx"))
    return exportAsOnnx(context, sources.front(), output, options);
  ModelGraphs model = importGraphs(context, sources, options, native && optimize);
  emit.hints = hintsOf(sources, options);
  std::optional<PrecisionReport> report;
  if (options.precision.type != Precision::F32)
    report = lowerPrecision(model, targets, options);
  else if (options.calibration)
    calibrateWeights(model, sources, options);
  if (isTimed)
    return buildLibrary(std::move(model), targets, emit, options.passes, trial);
  printWarnings(model);
  if (native)
    buildLibrary(std::move(model), targets, emit, options.passes, trial);
  else
    writeFile(output, output.ends_with(".mlir") ? moduleAsText(*model.module)
                                                : moduleAsBytecode(*model.module));
  if (report && options.calibration)
    options.calibration->report(*report);
}

void addPassesToPlans(OpPassManager &passes, const PassOptions &options) {
  addGraphPasses(passes, options, Machine());
  addSchedulingPasses(passes, options, /*narrowPanels=*/false);
  addChainPasses(passes, options, /*retile=*/false);
  addKernelPasses(passes, options);
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<TccDialect, func::FuncDialect, memref::MemRefDialect>();
}

} // namespace tcc
