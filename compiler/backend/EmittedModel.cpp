#include "compiler/backend/EmittedModel.h"

#include "compiler/backend/Instructions.h"
#include "extents/Text.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/MathExtras.h"

namespace tcc {
namespace {

template <typename Item, typename Measure>
int64_t most(llvm::ArrayRef<Item> items, const Measure &measure) {
  int64_t bytes = 0;
  for (const Item &item : items)
    bytes = std::max(bytes, std::invoke(measure, item));
  return llvm::alignTo(bytes, 64);
}

int64_t mostOfEntries(llvm::ArrayRef<Variant> variants, int64_t (*measure)(llvm::ArrayRef<Plan>)) {
  return most(variants, [&](const Variant &variant) {
    return most(llvm::ArrayRef(variant.program.entries),
                [&](const EntryPoint &x) { return measure(x.plans); });
  });
}

} // namespace

int64_t workspaceBytes(llvm::ArrayRef<Plan> plans) { return most(plans, &Plan::workspaceBytes); }

int64_t scratchBytes(llvm::ArrayRef<Plan> plans) { return most(plans, &Plan::scratchBytes); }

std::vector<const Plan *> allPlans(const Program &program) {
  std::vector<const Plan *> plans;
  for (const EntryPoint &entry : program.entries)
    for (const Plan &plan : entry.plans)
      plans.push_back(&plan);
  if (program.training)
    plans.push_back(&program.training->plan);
  return plans;
}

bool isOpen(const EntrySignature &entry) {
  return !entry.extents.allSymbols().empty() && !hasRuntimeBatch(entry);
}

bool hasRuntimeBatch(const EntrySignature &entry) {
  return llvm::any_of(llvm::concat<const Port>(entry.inputs, entry.outputs),
                      std::mem_fn(&Port::batched));
}

Sizes sizesOf(const Port &port, const OpenExtents &extents) {
  if (!port.batched && !port.sizes.empty())
    return port.sizes;
  Sizes sizes = port.shape;
  if (port.batched && !extents.symbols.empty())
    sizes[0] *= Extent(extents.symbols.front());
  return sizes;
}

Dimension Dimension::of(Extent size, const OpenExtents &extents) {
  Dimension dimension{formatExtent(size), size.isFixed(),
                      extents.dependsOnData(size) ? TCC_FROM_DATA : -1, 0, size.constant()};
  if (size.linearSymbol() && llvm::is_contained(extents.symbols, *size.linearSymbol())) {
    dimension.extent = indexOfSymbol(extents.symbols, *size.linearSymbol());
    dimension.scale = size.terms()[0].coefficient;
  }
  return dimension;
}

const std::string &EmittedModel::targetName() const {
  return target.platform->system == System::Linux ? target.platform->triple : target.platform->name;
}

std::string EmittedModel::cpus() const {
  std::string list;
  for (const Variant &variant : variants)
    list += (list.empty() ? "" : ",") + variant.target.cpu;
  return list;
}

int64_t EmittedModel::mostWorkspaceBytes() const { return mostOfEntries(variants, workspaceBytes); }

int64_t EmittedModel::mostScratchBytes() const { return mostOfEntries(variants, scratchBytes); }

int64_t EmittedModel::mostTrainingWorkspaceBytes() const {
  return most(variants, [](const Variant &x) {
    return x.program.training ? workspaceBytes(x.program.training->plan) : 0;
  });
}

std::string EmittedModel::functionName(const EntryPoint &entry, const std::string &suffix) const {
  bool isPlain = entry.name == defaultEntryName && !suffix.empty();
  return options.name + (isPlain ? "" : "_" + entry.name) + (suffix.empty() ? "" : "_" + suffix);
}

std::string EmittedModel::kernelSymbol(const Variant &variant, const std::string &kernel) const {
  std::string symbol = options.name + "." + kernel;
  return variants.size() == 1 ? symbol : symbol + "." + std::to_string(&variant - variants.data());
}

} // namespace tcc
