#include "compiler/translate/StateMemory.h"

#include "llvm/ADT/StringSet.h"

namespace tcc {

StateMemory::StateMemory(mlir::Operation *module, WeightsBlob &blob) {
  llvm::StringSet<> initialized;
  module->walk([&](StateBufferOp buffer) {
    int64_t bytes = bytesOf(buffer.getType());
    auto [place, isNew] = offsets.try_emplace(buffer.getVariable());
    if (isNew)
      place->second = reserve(bytes);
    if (buffer.getValue() && initialized.insert(buffer.getVariable()).second)
      layout->initial.push_back(
          {place->second, blob.add(HostTensor::of(*buffer.getValue()).contiguous()), bytes});
  });
}

void StateMemory::addLength(const std::string &name) {
  if (!layout || !layout->lengthOffsets.contains(name)) {
    int64_t offset = reserve(sizeof(int64_t));
    layout->lengthOffsets[name] = offset;
  }
}

int64_t StateMemory::reserve(int64_t bytes) {
  constexpr int64_t alignment = 64;
  if (!layout)
    layout.emplace();
  return std::exchange(layout->bytes, layout->bytes + roundUp(bytes, alignment));
}

} // namespace tcc
