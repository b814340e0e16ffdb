#include "compiler/translate/WeightsBlob.h"

namespace tcc {
namespace {

constexpr int64_t alignment = 64;

} // namespace

int64_t WeightsBlob::add(const HostTensor &tensor) {
  llvm::StringRef bytes(tensor.elements<char>(), tensor.layout.span() * elementSize(tensor.dtype));
  auto [entry, isNew] = offsets.try_emplace(bytes, size);
  if (isNew) {
    parts.emplace_back(tensor, bytes);
    size += roundUp(bytes.size(), alignment);
  }
  return entry->second;
}

void WeightsBlob::moveInto(Program &program) {
  program.weightsBytes = size;
  program.writeWeights = [parts = std::move(parts)](llvm::raw_ostream &out) {
    for (llvm::StringRef bytes : llvm::make_second_range(parts)) {
      out << bytes;
      out.write_zeros(roundUp(bytes.size(), alignment) - bytes.size());
    }
  };
}

} // namespace tcc
