#include "compiler/tuning/Trial.h"

#include "compiler/codegen/Alternatives.h"
#include "dialect/RegionOps.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tcc {
namespace {

constexpr StringLiteral numberAttr = "tcc.region";

/// Other values of the same weights give the same hash, so the choices outlast more training.
std::string hashOf(ArrayRef<FusedOp> regions) {
  std::string text;
  llvm::raw_string_ostream out(text);
  for (FusedOp region : regions) {
    llvm::interleaveComma(region->getOperandTypes(), out);
    llvm::interleaveComma(region->getResultTypes(), out);
    if (Anchor anchor = region.getAnchor())
      out << anchor->getName();
  }
  return llvm::utohexstr(llvm::xxh3_64bits(text), /*LowerCase=*/true);
}

std::string chosenName(FusedOp region, StringRef wish) {
  auto name = dyn_cast_or_null<StringAttr>(region->getDiscardableAttr(wish));
  return name ? name.str() : "";
}

} // namespace

std::string nameOfKernel(size_t number) { return "#" + std::to_string(number); }

void Trial::askFor(Operation *module, const Target &target) {
  SmallVector<FusedOp> regions;
  module->walk([&](FusedOp region) { regions.push_back(region); });
  made = {target.cpu + " " + target.features, hashOf(regions), std::vector<Choice>(regions.size())};
  if (wished && wished->cpu != made.cpu)
    throw FileError(file, "it was tuned for the processor " + quote(wished->cpu) + ", not for " +
                              quote(made.cpu) + "; give the same --cpu, or run --autotune again");
  if (wished && (wished->model != made.model || wished->regions.size() != regions.size()))
    throw FileError(file, "it was tuned for another model, or with other shapes or options; run "
                          "--autotune again");

  Builder builder(module);
  for (auto [number, region] : llvm::enumerate(regions)) {
    auto wishFor = [&](std::optional<int64_t> rank, std::string Choice::*name) -> Attribute {
      if (rank || !wished)
        return builder.getI64IntegerAttr(rank.value_or(0));
      return builder.getStringAttr(wished->regions[number].*name);
    };
    region->setDiscardableAttr(numberAttr, builder.getI64IntegerAttr(number));
    region->setDiscardableAttr(chainWish, wishFor(chainRank, &Choice::chain));
    if (Anchor anchor = region.getAnchor(); anchor && anchor.getProductShape())
      region->setDiscardableAttr(scheduleWish, wishFor(scheduleRank, &Choice::schedule));
  }
}

void Trial::record(Operation *module) {
  kernels.assign(1, {});
  module->walk<WalkOrder::PreOrder>([&](Operation *kernel) {
    if (!isa<FusedOp, ChainOp>(kernel))
      return WalkResult::advance();
    kernel->walk([&](FusedOp region) {
      if (auto number = region->getAttrOfType<IntegerAttr>(numberAttr)) {
        kernels.back().push_back(number.getInt());
        made.regions[number.getInt()] = {getLayerName(region.getLoc()),
                                         chosenName(region, scheduleWish),
                                         chosenName(region, chainWish)};
      }
    });
    if (isTimed)
      kernel->setLoc(
          NameLoc::get(StringAttr::get(module->getContext(), nameOfKernel(kernels.size() - 1))));
    // A copy that packs weights is no region of the model, and counts towards the kernel after it.
    if (!kernels.back().empty())
      kernels.emplace_back();
    return WalkResult::skip();
  });
  kernels.pop_back();

  for (size_t i = 0; !file.empty() && i < made.regions.size(); ++i)
    if (const Choice &wish = wished->regions[i], &got = made.regions[i];
        wish.schedule != got.schedule || wish.chain != got.chain)
      throw FileError(file, "it has a choice for layer " + quote(got.layer) +
                                " that this tcc does not offer; it is damaged or of another "
                                "version, so run --autotune again");
}

} // namespace tcc
