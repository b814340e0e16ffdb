#include "compiler/import/onnx/DecoderInputs.h"

namespace tcc::onnx {

void relateMaskToPast(llvm::MutableArrayRef<DeclaredInput> inputs) {
  auto findLength = [&](llvm::StringRef prefix, size_t rank, size_t dim) -> Extent * {
    for (DeclaredInput &input : inputs)
      if (input.name.starts_with(prefix) && input.sizes && input.sizes->size() == rank)
        return &(*input.sizes)[dim];
    return nullptr;
  };
  Extent *mask = findLength("attention_mask", 2, 1), *past = findLength("past", 4, 2),
         *tokens = findLength("input_ids", 2, 1);
  tokens = tokens ? tokens : findLength("inputs_embeds", 3, 1);
  if (mask && past && tokens && !mask->isFixed() && !past->isFixed())
    *mask = *past + *tokens;
}

bool choosesCachedBranch(const DeclaredInput &input) {
  return input.name == "use_cache_branch" && input.dtype == DType::Bool;
}

} // namespace tcc::onnx
