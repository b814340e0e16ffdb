#include "compiler/import/Weights.h"

#include "runtime/io/WeightMatching.h"

#include "llvm/ADT/StringMap.h"

namespace tcc {
namespace {

HostTensor toHostTensor(const Tensor &tensor) {
  Layout layout{Shape(Dims(tensor.shape())), Shape(Dims(tensor.layout().strides))};
  return {tensor.dtype(), std::move(layout), {tensor.storage(), tensor.data()}};
}

std::string identityOf(const TensorEntry &entry) {
  if (!entry.storage)
    return {};
  std::string identity;
  llvm::raw_string_ostream out(identity);
  out << entry.storage.get() << ' ' << dtypeName(entry.dtype) << ' ' << entry.layout.offset;
  for (auto [extent, stride] : llvm::zip(entry.layout.shape, entry.layout.strides))
    out << ' ' << extent << ':' << stride;
  return identity;
}

} // namespace

HostTensor loadHostTensor(const TensorEntry &entry) { return toHostTensor(entry.load()); }

DeclaredWeight DeclaredWeight::of(const TensorEntry &entry, std::string name, bool required) {
  return {std::move(name),
          entry.dtype,
          Shape(Dims(entry.shape())),
          [entry] { return loadHostTensor(entry); },
          required,
          identityOf(entry)};
}

std::string replaceWeights(std::vector<DeclaredWeight> &weights, const ImportOptions &options) {
  llvm::StringMap<std::string> firstNameOf;
  std::vector<WantedWeight> wanted;
  for (const DeclaredWeight &weight : weights) {
    wanted.push_back({weight.name, Dims(weight.shape).vec(), weight.required});
    if (auto [first, isNew] = firstNameOf.try_emplace(weight.identity, weight.name);
        !isNew && !weight.identity.empty())
      wanted.back().tiedTo = first->second;
  }

  WeightMatch match = matchWeights(TensorFile::open(options.weights), options.weightsKey, wanted,
                                   options.partialWeights);
  for (auto [weight, entry] : llvm::zip(weights, match.entries)) {
    if (!entry)
      continue;
    weight.identity = identityOf(*entry).append(dtypeName(weight.dtype));
    weight.load = [entry = *entry, dtype = weight.dtype] {
      return toHostTensor(entry.load().contiguous(dtype));
    };
  }
  return match.warning;
}

} // namespace tcc
