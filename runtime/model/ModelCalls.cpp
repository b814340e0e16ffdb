#include "runtime/model/ModelCalls.h"

#include "runtime/model/PortShape.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

namespace tcc {
namespace {

std::vector<int64_t *> makeRoom(std::vector<Extents> &shapes, std::span<const tcc_port> ports) {
  shapes.reserve(ports.size());
  std::vector<int64_t *> addresses;
  for (const tcc_port &port : ports)
    addresses.push_back(shapes.emplace_back(port.rank).data());
  return addresses;
}

[[noreturn]] void rejectTensor(const char *role, const tcc_port &port, const std::string &wanted,
                               DType dtype, const Extents &shape) {
  std::string remedy = "convert it to " + std::string(dtypeName(dtypeOf(port)));
  if (dtype == dtypeOf(port))
    remedy = "give it that shape, or compile the model for another with --input-shape";
  throw Error(std::string(role) + " " + quote(port.name) + " must be " + wanted + ", but is " +
              std::string(dtypeName(dtype)) + " " + formatShape(shape) + "; " + remedy);
}

void checkCount(std::span<const tcc_port> ports, size_t given, const char *role) {
  if (given == ports.size())
    return;
  std::string names;
  for (const tcc_port &port : ports)
    names += (names.empty() ? " (" : ", ") + quote(port.name);
  throw Error("the model has " + countedNoun(ports.size(), role) + names +
              (names.empty() ? "" : ")") + ", but got " + std::to_string(given));
}

int64_t batchFrom(const tcc_port &port, const Extents &shape) {
  return port.batched && !shape.empty() ? shape[0] / std::max<int64_t>(port.shape[0], 1) : 1;
}

} // namespace

Extents shapeOf(const tcc_port &port, int64_t batch) {
  Extents shape(port.shape, port.shape + port.rank);
  if (port.batched && __builtin_mul_overflow(shape[0], batch, &shape[0]))
    throw Error("the batch is too large");
  return shape;
}

std::string describePort(const tcc_port &port) {
  return std::string(dtypeName(dtypeOf(port))) + " " + formatPortShape(shapeOf(port), port.batched);
}

std::string formatDimensions(std::span<const tcc_dimension> dimensions) {
  std::vector<std::string> formulas;
  for (const tcc_dimension &dimension : dimensions)
    formulas.push_back(printable(dimension.formula));
  return formatOpenShape(formulas);
}

ModelCalls::ModelCalls(const tcc_model_descriptor &descriptor)
    : descriptor(&descriptor),
      part(descriptor.size > offsetof(tcc_model_descriptor, extents) ? descriptor.extents
                                                                     : nullptr) {}

bool ModelCalls::hasEntries() const {
  return descriptor->size > offsetof(tcc_model_descriptor, state);
}

std::string ModelCalls::entryName() const { return hasEntries() ? descriptor->entry_name : "run"; }

std::vector<ModelCalls> ModelCalls::entries() const {
  if (!hasEntries())
    return {*this};
  std::vector<ModelCalls> all;
  for (const tcc_model_descriptor *one : std::span(descriptor->entries, descriptor->entry_count))
    all.emplace_back(*one);
  return all;
}

ModelCalls ModelCalls::entry(const std::string &name) const {
  std::string names;
  for (const ModelCalls &one : entries()) {
    if (one.entryName() == name)
      return one;
    names += (names.empty() ? "" : ", ") + quote(one.entryName());
  }
  throw Failure(TCC_ERROR_NOT_FOUND,
                "the model has no entry point " + quote(name) + ", but only " + names);
}

const tcc_state_descriptor *ModelCalls::state() const {
  return hasEntries() ? descriptor->state : nullptr;
}

void ModelCalls::reset(tcc_instance *instance) const {
  if (state())
    check(state()->reset(instance), instance);
}

void ModelCalls::copyState(tcc_instance *to, tcc_instance *from) const {
  if (state())
    check(state()->copy(to, from), to);
}

std::span<const tcc_extent> ModelCalls::extents() const {
  if (!part)
    return {};
  return {part->info->extents, size_t(part->info->extent_count)};
}

std::span<const tcc_dimension> ModelCalls::inputDimensions(size_t index) const {
  if (!isOpen())
    return {};
  return {part->info->inputs[index], size_t(inputs()[index].rank)};
}

std::span<const tcc_dimension> ModelCalls::outputDimensions(size_t index) const {
  if (!isOpen())
    return {};
  return {part->info->outputs[index], size_t(outputs()[index].rank)};
}

std::string ModelCalls::describeInput(size_t index) const {
  if (!isOpen())
    return describePort(inputs()[index]);
  return std::string(dtypeName(dtypeOf(inputs()[index]))) + " " +
         formatDimensions(inputDimensions(index));
}

std::string ModelCalls::describeExtents(const Extents &values) const {
  std::string text;
  for (size_t i = 0; i < extents().size(); ++i)
    text += (i ? ", " : "") + printable(extents()[i].name) + " = " + std::to_string(values[i]);
  return text;
}

void ModelCalls::checkInput(size_t index, DType dtype, const Extents &shape) const {
  const tcc_port &port = inputs()[index];
  auto suits = [](const tcc_dimension &wanted, int64_t size) {
    return !wanted.is_fixed || size == wanted.offset;
  };
  if (dtype != dtypeOf(port) ||
      (isOpen() ? !std::ranges::equal(inputDimensions(index), shape, suits)
                : shape != shapeOf(port, batchFrom(port, shape))))
    rejectTensor("input", port, describeInput(index), dtype, shape);
}

int64_t ModelCalls::batchOf(const std::vector<Extents> &shapes) const {
  const tcc_port *first = nullptr;
  int64_t batch = 1;
  for (size_t i = 0; i < shapes.size(); ++i) {
    const tcc_port &port = inputs()[i];
    if (!port.batched)
      continue;
    int64_t own = batchFrom(port, shapes[i]);
    if (first && own != batch)
      throw Error("input " + quote(port.name) + " has a batch of " + std::to_string(own) +
                  ", but " + quote(first->name) + " has " + std::to_string(batch) +
                  "; they must be equal");
    first = &port;
    batch = own;
  }
  return batch;
}

Extents ModelCalls::extentsOf(const std::vector<Extents> &shapes) const {
  checkCount(inputs(), shapes.size(), "input");
  for (size_t i = 0; i < shapes.size(); ++i)
    checkInput(i, dtypeOf(inputs()[i]), shapes[i]);
  if (!isOpen())
    return {batchOf(shapes)};

  Extents values;
  for (const tcc_extent &extent : extents())
    values.push_back(extent.typical);
  std::vector<std::optional<size_t>> sources(values.size());
  auto describe = [&](size_t i) {
    return "input " + quote(inputs()[i].name) + " (" + formatShape(shapes[i]) + ")";
  };
  for (size_t i = 0; i < shapes.size(); ++i) {
    for (size_t d = 0; d < shapes[i].size(); ++d) {
      const tcc_dimension &dimension = inputDimensions(i)[d];
      if (dimension.extent < 0)
        continue;
      const char *name = extents()[dimension.extent].name;
      int64_t scaled = 0;
      if (__builtin_sub_overflow(shapes[i][d], dimension.offset, &scaled) ||
          scaled % dimension.scale)
        throw Error(describe(i) + " must be " + describeInput(i) + ", but no whole " +
                    printable(name) + " makes " + printable(dimension.formula) + " equal " +
                    std::to_string(shapes[i][d]));
      int64_t &value = values[dimension.extent], own = scaled / dimension.scale;
      std::optional<size_t> &source = sources[dimension.extent];
      if (source && own != value)
        throw Error("the extent " + printable(name) + " is " + std::to_string(value) + " in " +
                    describe(*source) + ", but " + std::to_string(own) + " in " +
                    (*source == i ? "another of its dimensions" : describe(i)) +
                    "; they must be equal");
      source = i;
      value = own;
    }
  }
  return values;
}

Extents ModelCalls::typicalExtents() const {
  if (!isOpen() && accepts({1}))
    return {1};
  Extents values;
  for (const tcc_extent &extent : extents())
    values.push_back(extent.typical);
  return values;
}

bool ModelCalls::accepts(const Extents &values) const {
  return !part || part->shapes(nullptr, values.data(), nullptr, nullptr) == TCC_OK;
}

CallShapes ModelCalls::shapesAt(Extents values, tcc_instance *instance) const {
  CallShapes call = {std::move(values)};
  if (part) {
    const tcc_status status =
        part->shapes(instance, call.extents.data(), makeRoom(call.inputs, inputs()).data(),
                     makeRoom(call.outputs, outputs()).data());
    // Only an instance has room for a message with the values.
    if (status != TCC_OK && !instance)
      throw Failure(status, "the call has " + describeExtents(call.extents) + ", but " +
                                printable(descriptor->last_error(nullptr)));
    check(status, instance);
    return call;
  }
  for (const tcc_port &port : inputs())
    call.inputs.push_back(shapeOf(port, call.extents[0]));
  for (const tcc_port &port : outputs())
    call.outputs.push_back(shapeOf(port, call.extents[0]));
  return call;
}

CallShapes ModelCalls::shapesFor(const std::vector<Extents> &shapes, tcc_instance *instance) const {
  CallShapes call = shapesAt(extentsOf(shapes), instance);
  for (size_t i = 0; i < shapes.size(); ++i)
    if (shapes[i] != call.inputs[i])
      throw Error("input " + quote(inputs()[i].name) + " must be " + describeInput(i) +
                  ", which with " + describeExtents(call.extents) + " is " +
                  formatShape(call.inputs[i]) + ", but is " + formatShape(shapes[i]));
  return call;
}

CallShapes ModelCalls::shapesFor(const std::vector<Tensor> &tensors, tcc_instance *instance) const {
  checkCount(inputs(), tensors.size(), "input");
  std::vector<Extents> shapes;
  for (const Tensor &tensor : tensors) {
    checkInput(shapes.size(), tensor.dtype(), tensor.shape());
    shapes.push_back(tensor.shape());
  }
  return shapesFor(shapes, instance);
}

void ModelCalls::rejectAsTooLarge(const tcc_port &port, const CallShapes &call) const {
  throw Failure(TCC_ERROR_OUT_OF_MEMORY, "the call has " + describeExtents(call.extents) +
                                             ", but there is not enough memory for " +
                                             quote(port.name) + " at that size");
}

bool ModelCalls::isHeld(size_t index) const {
  return std::ranges::count(outputDimensions(index), TCC_FROM_DATA, &tcc_dimension::extent) > 0;
}

Tensor ModelCalls::newOutput(size_t index, const CallShapes &call) const {
  if (isHeld(index))
    return Tensor::uninitialized(DType::U8, {sizeof(tcc_result)});
  try {
    return Tensor::uninitialized(dtypeOf(outputs()[index]), call.outputs[index]);
  } catch (const std::exception &) {
    if (!isOpen())
      throw;
    rejectAsTooLarge(outputs()[index], call);
  }
}

std::vector<Tensor> ModelCalls::run(tcc_instance *instance,
                                    const std::vector<Tensor> &tensors) const {
  const CallShapes call = shapesFor(tensors, instance);
  std::vector<Tensor> results;
  for (size_t i = 0; i < outputs().size(); ++i)
    results.push_back(newOutput(i, call));
  run(instance, tensors, results);
  return results;
}

void ModelCalls::run(tcc_instance *instance, const std::vector<Tensor> &tensors,
                     std::vector<Tensor> &results) const {
  const CallShapes call = shapesFor(tensors, instance);
  checkCount(outputs(), results.size(), "output");
  std::vector<Tensor> dense;
  for (const Tensor &tensor : tensors)
    dense.push_back(tensor.contiguous());
  for (size_t i = 0; i < results.size(); ++i) {
    const tcc_port &port = outputs()[i];
    const Extents &shape = call.outputs[i];
    if (!isHeld(i) && (results[i].dtype() != dtypeOf(port) || results[i].shape() != shape))
      rejectTensor("output", port, std::string(dtypeName(dtypeOf(port))) + " " + formatShape(shape),
                   results[i].dtype(), results[i].shape());
    dense.push_back(results[i].isContiguous() && !isHeld(i) ? results[i] : newOutput(i, call));
  }

  std::vector<void *> arrays;
  for (const Tensor &tensor : dense)
    arrays.push_back(tensor.data());
  void *const *outputArrays = arrays.data() + tensors.size();
  run(instance, call.extents, arrays.data(), outputArrays);
  for (size_t i = 0; i < results.size(); ++i) {
    if (isHeld(i)) {
      const auto &held = *static_cast<const tcc_result *>(outputArrays[i]);
      results[i] =
          Tensor::uninitialized(dtypeOf(outputs()[i]), Extents(held.shape, held.shape + held.rank));
      results[i].write(results[i].dtype(), held.data);
    } else if (!results[i].isContiguous()) {
      results[i].write(results[i].dtype(), outputArrays[i]);
    }
  }
}

std::vector<Tensor> ModelCalls::runAfresh(tcc_instance *instance,
                                          const std::vector<Tensor> &tensors) const {
  reset(instance);
  return run(instance, tensors);
}

void ModelCalls::run(tcc_instance *instance, std::span<const int64_t> values,
                     const void *const *inputArrays, void *const *outputArrays) const {
  check(isOpen() ? part->run(instance, values.data(), inputArrays, outputArrays)
                 : descriptor->run(instance, values[0], inputArrays, outputArrays),
        instance);
}

void ModelCalls::check(tcc_status status, const tcc_instance *instance) const {
  if (status != TCC_OK)
    throw Failure(status, printable(descriptor->last_error(instance)));
}

} // namespace tcc
