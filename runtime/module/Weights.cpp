#include "runtime/module/Weights.h"

#include "runtime/io/Saver.h"
#include "runtime/io/WeightMatching.h"
#include "runtime/module/Pages.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

namespace tcc {

Tensor viewOf(const Tensor &flat, const Slot &parameter) {
  TensorLayout layout = TensorLayout::rowMajor(shapeOf(parameter.port));
  layout.offset = parameter.offset;
  return {flat.storage(), std::move(layout)};
}

ModuleWeights::ModuleWeights(const ModuleSignature &signature)
    : flat(mapZeros(DType::F32, signature.flatSize)), signature(signature) {
  for (const Slot &buffer : signature.buffers)
    buffers.push_back(Tensor::zeros(dtypeOf(buffer.port), shapeOf(buffer.port)));
}

void ModuleWeights::forEach(const auto &visit) const {
  for (const Slot &parameter : signature.parameters)
    visit(parameter, viewOf(flat, parameter), true);
  for (size_t i = 0; i < buffers.size(); ++i)
    visit(signature.buffers[i], buffers[i], false);
}

void ModuleWeights::copyFrom(const ModuleWeights &other) {
  flat.write(DType::F32, other.flat.data());
  for (size_t i = 0; i < buffers.size(); ++i)
    buffers[i].write(buffers[i].dtype(), other.buffers[i].data());
  ++version;
}

Tensor ModuleWeights::get(std::string_view name) const {
  if (int64_t index = findSlot(signature.parameters, name); index >= 0)
    return viewOf(flat, signature.parameters[index]);
  if (int64_t index = findSlot(signature.buffers, name); index >= 0)
    return buffers[index];
  throw Failure(TCC_ERROR_NOT_FOUND, "the module has no parameter or buffer " + quote(name));
}

void ModuleWeights::set(std::string_view name, const Tensor &value) {
  const Tensor target = get(name);
  if (value.shape() != target.shape())
    throw Error(quote(name) + " is " + formatShape(target.shape()) + ", but the new value is " +
                formatShape(value.shape()));
  target.write(target.dtype(), value.contiguous(target.dtype()).data());
  ++version;
}

std::vector<TensorEntry> ModuleWeights::stateDict() const {
  std::vector<TensorEntry> entries;
  forEach([&](const Slot &slot, const Tensor &tensor, bool) {
    for (const std::string &name : slot.names)
      entries.push_back(TensorEntry::of(name, tensor));
  });
  return entries;
}

std::string ModuleWeights::load(const TensorFile &checkpoint, const std::string &key,
                                bool allowPartial) {
  std::vector<WantedWeight> wanted;
  std::vector<Tensor> targets;
  forEach([&](const Slot &slot, const Tensor &tensor, bool isParameter) {
    for (const std::string &name : slot.names) {
      // Another buffer may be one that PyTorch leaves out of a state dict.
      const bool required = isParameter || slot.hasCompanion() || name.ends_with("running_mean") ||
                            name.ends_with("running_var");
      wanted.push_back(
          {name, tensor.shape(), required, slot.names.size() > 1 ? slot.names[0] : ""});
      targets.push_back(tensor);
    }
  });
  const WeightMatch match = matchWeights(checkpoint, key, wanted, allowPartial);

  std::vector<std::pair<Tensor, Tensor>> copies;
  for (size_t i = 0; i < targets.size(); ++i)
    if (match.entries[i])
      copies.emplace_back(match.entries[i]->load(), targets[i]);
  for (const auto &[source, target] : copies)
    source.read(0, source.size(), target.dtype(), target.data());
  ++version;
  return match.warning;
}

void ModuleWeights::save(const std::string &path) const {
  Saver saver(path);
  for (const TensorEntry &entry : stateDict())
    saver.push({entry, entry.dtype});
  saver.save();
}

} // namespace tcc
