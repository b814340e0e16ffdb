#include "compiler/frontend/Entries.h"

#include "compiler/frontend/Batches.h"
#include "compiler/frontend/Substitution.h"
#include "compiler/frontend/TiedState.h"
#include "compiler/import/GraphBuilder.h"
#include "dialect/Attributes.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/IrregularOps.h"
#include "dialect/StateOps.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

using namespace mlir;

namespace tcc {
namespace {

/// The options for one of several entry points. `used` gathers the names of its inputs.
ImportOptions optionsFor(MLIRContext &context, const EntrySource &source, ImportOptions options,
                         bool isAlone, std::set<std::string> &used) {
  options.program = source.program;
  if (isAlone)
    return options;
  for (ExtentRange &range : options.extents)
    range.isShared = true;
  if (options.inputShapes.empty())
    return options;
  std::set<std::string> own;
  for (const Port &input : describeModel(context, source.path, {.program = source.program}).inputs)
    own.insert(input.name);
  std::erase_if(options.inputShapes, [&](InputShape &shape) {
    std::string given = shape.name;
    StringRef name = given;
    bool isMeant = name.consume_front(source.name + ":") || own.contains(given);
    shape.name = name;
    if (isMeant)
      used.insert(given);
    return !isMeant;
  });
  return options;
}

/// For each entry point, the weights that it changes, and those that the others change by name.
std::vector<std::set<std::string>> findKeptWeights(MLIRContext &context,
                                                   ArrayRef<EntrySource> sources,
                                                   ArrayRef<ImportOptions> options) {
  std::vector<std::set<std::string>> kept;
  std::set<std::string> named;
  for (auto [source, own] : llvm::zip(sources, options)) {
    kept.push_back(own.keepState ? findChangedWeights(context, source.path, own)
                                 : std::set<std::string>());
    // Export numbers the tensors that have no name, so equal names need not mean the same.
    llvm::copy_if(kept.back(), std::inserter(named, named.end()),
                  [](StringRef name) { return !name.contains("lifted_tensor_"); });
  }
  for (std::set<std::string> &own : kept)
    own.insert(named.begin(), named.end());
  return kept;
}

/// Checks that each name has one type, and forgets the tensors that nothing reads.
void reconcileState(ModuleOp module) {
  llvm::StringMap<Value> read;
  module.walk([&](StateOp state) { read.try_emplace(state.getVariable(), state); });
  auto requireSameType = [&](StringRef name, Value tensor) {
    auto describe = [](Value x) {
      return std::string(dtypeName(dtypeOf(x))) + " " + sizesOf(x).format();
    };
    require(read[name].getType() == tensor.getType(),
            "the state " + quote(name) + " is " + describe(read[name]) +
                " in one entry point, but " + describe(tensor) + " in another");
  };
  module.walk([&](StateOp state) { requireSameType(state.getVariable(), state); });
  module.walk([&](KeepOp keep) {
    if (!read.contains(keep.getVariable()))
      return keep.erase();
    requireSameType(keep.getVariable(), keep.getInput());
  });
}

/// The length of the shortest cache. Positions that wrap around may never fill one.
int64_t findCapacity(Block &graph) {
  auto limitsPositions = [](Operation &op) {
    return isa<RemOp>(op) && !isFloat(dtypeOf(op.getResult(0)));
  };
  int64_t capacity = 0;
  if (llvm::none_of(graph, limitsPositions))
    for (ScatterOp put : graph.getOps<ScatterOp>())
      if (int64_t rows = extentOf(put, put.getDim()).most();
          !put.getKind() && findState(put) && (capacity == 0 || rows < capacity))
        capacity = rows;
  return capacity;
}

/// Most calls of a model with state take one token or frame, and fixed shapes serve those best.
void addSingleStep(func::FuncOp general, EntryGraphs &entry) {
  std::vector<Symbol> lengths = symbolsOf(general.getArgumentTypes().take_front(1));
  if (lengths.size() != 1 || lengths[0].least > 1 ||
      !llvm::is_contained(entry.extents.symbols, lengths[0]))
    return;
  OwningOpRef<func::FuncOp> single = general.clone();
  if (!Substitution{{{lengths[0], 1}}}.applyTo(*single))
    return;
  single->setName((general.getName() + ".single").str());
  entry.plans.push_back({single->getName().str(), 1, Claim::equal(Extent(lengths[0]), 1)});
  general->getBlock()->push_back(single.release());
}

void listSymbols(ModelGraphs &model, const EntryGraphs &entry) {
  Sizes symbols =
      llvm::map_to_vector(entry.extents.allSymbols(), [](const Symbol &x) { return Extent(x); });
  if (!symbols.empty())
    for (const PlanGraph &plan : entry.plans)
      model.module->lookupSymbol(plan.function)
          ->setAttr(symbolsAttr, SizesAttr::get(model.module->getContext(), symbols));
}

/// Moves the functions of `other`, which has one entry point, under names of their own.
void append(ModelGraphs &model, ModelGraphs other) {
  EntryGraphs &entry = model.entries.emplace_back(std::move(other.entries.front()));
  for (PlanGraph &plan : entry.plans) {
    auto function = other.module->lookupSymbol<func::FuncOp>(plan.function);
    function.setName(plan.function = entry.name + "." + plan.function);
    function->moveBefore(model.module->getBody(), model.module->getBody()->end());
  }
  llvm::append_range(model.warnings, other.warnings);
}

void requireUsed(const ImportOptions &options, const ModelGraphs &model,
                 const std::set<std::string> &shaped) {
  for (const InputShape &shape : options.inputShapes)
    require(shaped.contains(shape.name),
            "with several entry points, --input-shape must name an input of one, as in x=1x8, or " +
                model.entries.front().name + ":x=1x8 for that entry point alone");
  for (const ExtentRange &range : options.extents) {
    auto hasIt = [&](const EntryGraphs &entry) {
      return llvm::any_of(entry.extents.allSymbols(), [&](const Symbol &x) {
        return x.name == range.name || (x.least >= range.least && x.most == range.most);
      });
    };
    require(llvm::any_of(model.entries, hasIt),
            "--extent names " + quote(range.name) + ", but no entry point has such an extent");
  }
}

} // namespace

std::vector<EntrySource> expandPrograms(ArrayRef<EntrySource> sources) {
  std::vector<EntrySource> all;
  for (const EntrySource &source : sources) {
    std::vector<std::string> programs = listPrograms(source.path);
    if (programs.empty())
      all.push_back(source);
    for (const std::string &program : programs)
      all.push_back({source.path,
                     source.name == defaultEntryName ? program : source.name + "_" + program,
                     program});
  }
  return all;
}

ModelGraphs importEntries(MLIRContext &context, ArrayRef<EntrySource> sources,
                          const ImportOptions &options, bool severalPlans) {
  std::set<std::string> shaped;
  auto own = llvm::map_to_vector<1>(sources, [&](const EntrySource &source) {
    return optionsFor(context, source, options, sources.size() == 1, shaped);
  });
  std::vector<std::set<std::string>> kept = findKeptWeights(context, sources, own);

  ModelGraphs model;
  std::map<std::string, size_t> tiesUnused;
  for (auto [source, ownOptions, state] : llvm::zip(sources, own, kept)) {
    ModelGraphs one =
        inFile(source.path, [&, &source = source, &ownOptions = ownOptions, &state = state] {
          if (state.empty() && options.ties.empty())
            return importInference(context, source.path, ownOptions, severalPlans);
          // Samples that share a state are not independent.
          ImportedModel imported =
              importModel(context, source.path, ownOptions, std::nullopt, state);
          for (const StateTie &tie : tieState(imported, options.ties))
            require(++tiesUnused[tie.input + "=" + tie.output] < sources.size(),
                    "--state names " + quote(tie.input) +
                        ", but the model has no such input; 'tcc inspect' lists them");
          return graphsOf(std::move(imported));
        });
    one.entries.front().name = source.name;
    if (model.module)
      append(model, std::move(one));
    else
      model = std::move(one);
  }
  if (sources.size() > 1)
    requireUsed(options, model, shaped);

  reconcileState(*model.module);
  bool hasState = false;
  for (EntryGraphs &entry : model.entries) {
    func::FuncOp function = model.functionOf(entry);
    if (!usesState(function.front())) {
      if (!entry.extents.measured.empty())
        listSymbols(model, entry);
      continue;
    }
    hasState = true;
    require(llvm::none_of(entry.inputs, std::mem_fn(&Port::batched)),
            "a module with state cannot have a run-time batch");
    entry.capacity = findCapacity(function.front());
    if (severalPlans)
      addSingleStep(function, entry);
    listSymbols(model, entry);
  }
  if (options.keepState && !hasState)
    model.warnings.emplace_back(
        "--keep-state changes nothing: the model reads no buffer that it changes");
  return model;
}

} // namespace tcc
