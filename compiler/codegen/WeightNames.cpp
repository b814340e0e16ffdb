#include "compiler/codegen/WeightNames.h"

#include "compiler/transforms/Rewrite.h"

using namespace mlir;

namespace tcc {

StringAttr WeightNames::nameOf(Value weights) {
  auto [entry, isNew] = known.try_emplace(weights);
  std::optional<HostTensor> constant = isNew ? getConstantView(weights) : std::nullopt;
  if (!constant)
    return entry->second;
  return entry->second = StringAttr::get(weights.getContext(), constant->digest());
}

} // namespace tcc
