#include "compiler/import/torchscript/Tensors.h"

namespace tcc::torchscript {
namespace {

/// A cell is as large as this many other values.
constexpr uint64_t cellSteps = 16;

/// Groups the values from `next` on into lists of the given shape.
template <typename Iterator>
Value nest(Heap &heap, Dims shape, Iterator &next) {
  if (shape.empty())
    return *next++;
  std::vector<Value> items;
  for (int64_t i = 0; i < shape.front(); ++i)
    items.push_back(nest(heap, shape.drop_front(), next));
  return heap.list(std::move(items));
}

} // namespace

Value Tensors::wrap(aten::Tensor tensor) {
  heap.spend(cellSteps);
  return &cells.emplace_back(TensorCell{.tensor = std::move(tensor)});
}

Value Tensors::wrap(TensorEntry saved) {
  heap.spend(cellSteps);
  return &cells.emplace_back(TensorCell{.saved = std::move(saved)});
}

Value Tensors::wrapLater() {
  heap.spend(cellSteps);
  return &cells.emplace_back();
}

const aten::Tensor &Tensors::unwrap(Value tensor) {
  TensorCell &cell = tensor.asTensor();
  require(!cell.imaginary,
          "a complex tensor cannot be used here; pass it through torch.view_as_real");
  if (!cell.tensor) {
    cell.saved->checkSupported();
    cell.tensor.emplace(g, cell.name.empty() ? g.literal(loadHostTensor(*cell.saved))
                                             : g.weight(cell.name));
  }
  return *cell.tensor;
}

aten::Object Tensors::toObject(Value value, bool &usesGuess, int64_t depth) {
  checkNesting(depth);
  heap.spend(1);
  if (value.isNone())
    return {};
  if (value.isNumber())
    return value.isBool()  ? aten::Object(value.asBool())
           : value.isInt() ? aten::Object(value.asInt())
                           : aten::Object(value.asFloat());
  if (value.isString())
    return heap.toString(value);
  if (value.isTensor() && value.asTensor().imaginary)
    return aten::ComplexTensor{*value.asTensor().tensor, *value.asTensor().imaginary};
  if (value.isTensor())
    return unwrap(value);
  if (value.isUnknown() && value.asUnknown().guess) {
    usesGuess = true;
    return unwrap(value.asUnknown().guess);
  }
  if (!value.isSequence())
    value.failExpected("a tensor, a number, a string or a list");
  aten::Object::List items;
  for (Value item : value.items())
    items.push_back(toObject(item, usesGuess, depth + 1));
  return items;
}

aten::Arguments Tensors::toArguments(const Arguments &arguments, bool &usesGuess) {
  aten::Arguments converted;
  for (Value value : arguments.positional)
    converted.positional.push_back(toObject(value, usesGuess));
  for (const auto &[name, value] : arguments.named)
    converted.named.emplace_back(name, toObject(value, usesGuess));
  return converted;
}

Value Tensors::fromObject(const aten::Object &object) {
  if (object.isNone())
    return {};
  if (object.isNumber())
    return object.isBool()  ? Value(object.asBool())
           : object.isInt() ? Value(object.asInt())
                            : Value(object.asReal());
  if (object.isString())
    return heap.string(object.asString());
  if (object.isTensor())
    return wrap(object.asTensor());
  if (object.isComplex())
    return &cells.emplace_back(
        TensorCell{.tensor = object.asComplex().real, .imaginary = object.asComplex().imaginary});
  std::vector<Value> items;
  for (const aten::Object &item : object.asList())
    items.push_back(fromObject(item));
  return heap.list(std::move(items));
}

TensorCell *Tensors::guessFrom(Value model) {
  if (model.isUnknown())
    return model.asUnknown().guess;
  if (!model.isTensor() || !model.asTensor().tensor || model.asTensor().imaginary)
    return nullptr;
  // A copy, so that a change in place does not reach the model's own tensor.
  return &wrap({g, unwrap(model).readOutput()}).asTensor();
}

bool Tensors::steersByData(Value value) {
  if (!value.isUnknown())
    return value.isTensor();
  TensorCell *guess = value.asUnknown().guess;
  return guess && !g.tryEvaluate(unwrap(guess).read());
}

aten::Tensor Tensors::fromNumber(Value number) {
  heap.spend(cellSteps);
  if (number.isTensor())
    return {g, unwrap(number).readOutput()};
  if (number.isFloat())
    return {g, g.full({}, DType::F64, number.asFloat())};
  return {g, g.fullInt({}, number.isBool() ? DType::Bool : DType::I64, number.asInt())};
}

bool Tensors::isRunTimeNumber(Value value) {
  return value.isTensor() && value.asTensor().tensor && value.asTensor().tensor->isNumber() &&
         !value.asTensor().saved;
}

Value Tensors::item(Value tensor) {
  const aten::Tensor &source = unwrap(tensor);
  if (std::optional<aten::Object> number = aten::constantItem(g, source))
    return fromObject(*number);
  aten::Tensor number(g, g.reshape(source.read(), {}));
  number.markAsNumber();
  return wrap(number);
}

Value Tensors::toList(Value tensor) {
  const aten::Tensor &source = unwrap(tensor);
  heap.spend(product(source.shape()));
  std::vector<Value> elements;
  if (std::optional<HostTensor> known = g.tryEvaluate(source.read())) {
    if (isFloat(source.dtype()))
      llvm::append_range(elements, known->toDoubles());
    else
      for (int64_t element : known->toIntegers())
        elements.push_back(source.dtype() == DType::Bool ? Value(element != 0) : Value(element));
  } else {
    aten::Tensor flat = source.reshaped({product(source.shape())});
    for (int64_t i = 0; i < flat.shape()[0]; ++i)
      elements.push_back(item(wrap(flat.sliced(0, i, 1))));
  }
  auto next = elements.begin();
  return nest(heap, source.shape(), next);
}

llvm::SmallVector<mlir::Value> Tensors::flatten(Value value) {
  llvm::SmallVector<mlir::Value> tensors;
  flattenInto(value, tensors, 0);
  return tensors;
}

void Tensors::flattenInto(Value value, llvm::SmallVectorImpl<mlir::Value> &tensors, int64_t depth) {
  checkNesting(depth);
  heap.spend(cellSteps);
  if (value.isTensor()) {
    tensors.push_back(unwrap(value).readOutput());
  } else if (value.isNumber()) {
    tensors.push_back(fromNumber(value).readOutput());
  } else if (value.isSequence()) {
    for (Value item : value.items())
      flattenInto(item, tensors, depth + 1);
  } else if (value.isDict()) {
    for (const auto &entry : value.asDict().entries)
      flattenInto(entry.second, tensors, depth + 1);
  } else if (!value.isNone()) {
    value.failExpected("tensors or numbers as the result");
  }
}

void Tensors::noteChangedWeights() const {
  for (const TensorCell &cell : cells)
    if (!cell.name.empty() && cell.tensor && cell.tensor->wasWritten())
      g.noteChangedWeight(cell.name, cell.tensor->read());
}

} // namespace tcc::torchscript
