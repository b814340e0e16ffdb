#include "runtime/module/Signature.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Glob.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <optional>

namespace tcc {

ModuleSignature::ModuleSignature(const tcc_model_descriptor &descriptor)
    : info(*descriptor.training->info) {
  std::vector<Slot> all;
  for (const tcc_training_array &array : std::span(info.arrays, info.array_count))
    all.push_back({array.port, {array.port.name ? array.port.name : ""}, std::ssize(all)});
  for (int64_t i = 0; i < info.array_count; ++i) {
    const tcc_training_array &array = info.arrays[i];
    if (array.role == TCC_ROLE_ALIAS)
      all.at(array.source).names.emplace_back(array.port.name);
    else if (array.source >= 0)
      all.at(array.source).companion = i;
  }

  for (Slot &slot : all) {
    switch (info.arrays[slot.array].role) {
    case TCC_ROLE_INPUT:
      inputs.push_back(slot);
      break;
    case TCC_ROLE_OUTPUT:
      outputs.push_back(slot);
      break;
    case TCC_ROLE_PARAMETER:
      slot.offset = flatSize;
      flatSize += slot.size = elementCount(shapeOf(slot.port));
      parameters.push_back(slot);
      break;
    case TCC_ROLE_BUFFER:
      buffers.push_back(slot);
      break;
    case TCC_ROLE_GRADIENT_SCALES:
      scalesArray = slot.array;
      break;
    case TCC_ROLE_SETTINGS:
      settingsArray = slot.array;
      break;
    case TCC_ROLE_EXTENTS:
      extentsArray = slot.array;
      openModel.emplace(descriptor);
      break;
    default:
      break;
    }
  }
}

StepShapes ModuleSignature::shapesFor(const std::vector<Tensor> &tensors) const {
  checkCount(inputs, std::ssize(tensors), "input");
  std::optional<int64_t> samples;
  std::vector<Extents> wholeBatch;
  for (size_t i = 0; i < inputs.size(); ++i) {
    Extents &shape = wholeBatch.emplace_back(tensors[i].shape());
    if (const tcc_port &port = inputs[i].port; port.batched && !shape.empty()) {
      samples = samples.value_or(shape[0] / std::max<int64_t>(port.shape[0], 1));
      shape[0] = port.shape[0] * info.batch;
    }
  }
  StepShapes shapes{openModel ? openModel->shapesFor(wholeBatch, nullptr) : CallShapes(),
                    samples.value_or(1)};
  auto fit = [&](const std::vector<Slot> &slots, std::vector<Extents> &list) {
    list.resize(slots.size());
    for (size_t i = 0; i < slots.size(); ++i)
      if (const tcc_port &port = slots[i].port; !openModel)
        list[i] = shapeOf(port, shapes.samples);
      else if (port.batched)
        list[i][0] = list[i][0] / info.batch * shapes.samples;
  };
  fit(inputs, shapes.inputs);
  fit(outputs, shapes.outputs);
  for (size_t i = 0; i < inputs.size(); ++i)
    checkTensor("input", inputs[i].port, shapes.inputs[i], tensors[i]);
  return shapes;
}

std::vector<size_t> ModuleSignature::matchParameters(const std::string &pattern) const {
  auto matches = [&](const std::string &name) { return matchesLayer(pattern, name); };
  std::vector<size_t> found;
  for (size_t i = 0; i < parameters.size(); ++i)
    if (std::ranges::any_of(parameters[i].names, matches))
      found.push_back(i);
  if (!found.empty())
    return found;
  throw Failure(TCC_ERROR_NOT_FOUND,
                "no parameter matches " + quote(pattern) +
                    (parameters.empty() ? "; the model has none"
                                        : "; they run from " + quote(parameters.front().port.name) +
                                              " to " + quote(parameters.back().port.name)));
}

std::vector<tcc_port> portsOf(const std::vector<Slot> &slots) {
  std::vector<tcc_port> ports;
  for (const Slot &slot : slots)
    ports.push_back(slot.port);
  return ports;
}

int64_t findSlot(const std::vector<Slot> &slots, std::string_view name) {
  for (size_t i = 0; i < slots.size(); ++i)
    if (std::ranges::count(slots[i].names, name))
      return i;
  return -1;
}

void checkTensor(const std::string &role, const tcc_port &port, const Extents &shape,
                 const Tensor &tensor) {
  if (tensor.dtype() != dtypeOf(port) || tensor.shape() != shape)
    throw Error(role + " " + quote(port.name) + " must be " +
                std::string(dtypeName(dtypeOf(port))) + " " + formatShape(shape) + ", but is " +
                std::string(dtypeName(tensor.dtype())) + " " + formatShape(tensor.shape()));
}

void checkCount(const std::vector<Slot> &slots, int64_t given, const std::string &role) {
  if (given != std::ssize(slots))
    throw Error("the module needs " + countedNoun(slots.size(), role) + ", but got " +
                std::to_string(given));
}

} // namespace tcc
