#include "compiler/backend/EmittedModel.h"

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

bool hasBatchedPort(const Program &program) {
  return llvm::any_of(llvm::concat<const Port>(program.inputs, program.outputs),
                      [](const Port &port) { return port.batched; });
}

} // namespace

int64_t workspaceBytes(llvm::ArrayRef<Plan> plans) { return most(plans, &Plan::workspaceBytes); }

int64_t scratchBytes(llvm::ArrayRef<Plan> plans) { return most(plans, &Plan::scratchBytes); }

std::vector<const Plan *> allPlans(const Program &program) {
  std::vector<const Plan *> plans;
  for (const Plan &plan : program.plans)
    plans.push_back(&plan);
  if (program.training)
    plans.push_back(&program.training->plan);
  return plans;
}

bool isOpen(const Program &program) {
  return !program.extents.symbols.empty() && !hasBatchedPort(program);
}

Sizes sizesOf(const Port &port, const OpenExtents &extents) {
  if (!port.batched && !port.sizes.empty())
    return port.sizes;
  Sizes sizes = port.shape;
  if (port.batched && !extents.symbols.empty())
    sizes[0] *= Extent(extents.symbols.front());
  return sizes;
}

bool EmittedModel::hasRuntimeBatch() const { return hasBatchedPort(program); }

std::string EmittedModel::cpus() const {
  std::string list;
  for (const Variant &variant : variants)
    list += (list.empty() ? "" : ",") + variant.target.cpu;
  return list;
}

int64_t EmittedModel::mostWorkspaceBytes() const {
  return most(variants, [](const Variant &x) { return workspaceBytes(x.program.plans); });
}

int64_t EmittedModel::mostScratchBytes() const {
  return most(variants, [](const Variant &x) { return scratchBytes(x.program.plans); });
}

int64_t EmittedModel::mostTrainingWorkspaceBytes() const {
  return most(variants, [](const Variant &x) {
    return x.program.training ? workspaceBytes(x.program.training->plan) : 0;
  });
}

std::string EmittedModel::kernelSymbol(const Variant &variant, const std::string &kernel) const {
  std::string symbol = options.name + "." + kernel;
  return variants.size() == 1 ? symbol : symbol + "." + std::to_string(&variant - variants.data());
}

} // namespace tcc
