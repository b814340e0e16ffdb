#include "compiler/codegen/WeightNames.h"

#include "compiler/transforms/Rewrite.h"

#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

using namespace mlir;

namespace tcc {

StringAttr WeightNames::nameOf(Value weights) {
  auto [entry, isNew] = known.try_emplace(weights);
  std::optional<HostTensor> constant = isNew ? getConstantView(weights) : std::nullopt;
  if (!constant)
    return entry->second;
  llvm::XXH128_hash_t digest = llvm::xxh3_128bits(
      {constant->elements<uint8_t>(),
       static_cast<size_t>(constant->layout.span() * elementSize(constant->dtype))});
  return entry->second = StringAttr::get(weights.getContext(),
                                         llvm::formatv("{0:x} {1:x} {2} {3} {4}", digest.high64,
                                                       digest.low64, dtypeName(constant->dtype),
                                                       formatShape(constant->shape()),
                                                       formatShape(constant->layout.strides)));
}

} // namespace tcc
