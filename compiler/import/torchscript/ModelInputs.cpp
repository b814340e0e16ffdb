#include "compiler/import/torchscript/ModelInputs.h"

#include "compiler/import/torchscript/Tensors.h"
#include "runtime/support/Text.h"

namespace tcc::torchscript {
namespace {

bool isGeneric(const Expression &type, std::string_view name) {
  return type.kind == Expression::Subscript && type.operands[0].isName(name);
}

/// Old files leave out the type of a tensor.
bool isTensor(const Expression &type) {
  return type.isName("Tensor") || type.kind == Expression::None;
}

bool mayHoldTensors(const Expression &type) {
  return type.isName("Tensor") || llvm::any_of(type.operands, mayHoldTensors);
}

std::optional<DType> numberType(const Expression &type) {
  if (type.isName("float"))
    return DType::F64;
  if (type.isName("int"))
    return DType::I64;
  return type.isName("bool") ? std::optional(DType::Bool) : std::nullopt;
}

/// The fewest inputs that values of these types have.
size_t countInputs(llvm::ArrayRef<Expression> types) {
  size_t count = 0;
  for (const Expression &type : types)
    count += isGeneric(type, "Tuple") ? countInputs(llvm::ArrayRef(type.operands).drop_front())
                                      : !isGeneric(type, "Optional");
  return count;
}

/// Builds arguments whose tensors are empty cells, to be filled once all inputs are declared.
class InputCollector {
public:
  InputCollector(Tensors &tensors, const Function &forward)
      : tensors(tensors), heap(tensors.heap), forward(forward),
        given(tensors.g.options.inputShapes) {}

  Value fromExample(const std::string &name, Value example, int64_t depth = 0) {
    checkNesting(depth);
    if (example.isTensor()) {
      const TensorEntry &saved = *example.asTensor().saved;
      DeclaredInput input{name, saved.dtype, Sizes(saved.shape())};
      if (!saved.unsupported.empty())
        input.problem = "input " + quote(name) + " is " + printable(saved.unsupported) +
                        ", which is not supported";
      return declare(std::move(input));
    }
    if (example.isDict()) {
      Value dict = heap.dict();
      for (const auto &[key, item] : example.asDict().entries)
        heap.setItem(dict, key, fromExample(name + "_" + heap.toString(key), item, depth + 1));
      return dict;
    }
    if (!example.isSequence())
      return example;
    std::vector<Value> items;
    for (Value item : example.items())
      items.push_back(fromExample(itemName(name, items.size()), item, depth + 1));
    return example.asSequence().isTuple ? heap.tuple(items) : heap.list(items);
  }

  /// `reserved` is how many of the shapes given in order belong to later parameters.
  Value fromType(const std::string &name, const Expression &type, size_t reserved,
                 int64_t depth = 0) {
    checkNesting(depth);
    if (isTensor(type))
      return declare({name});
    if (std::optional<DType> dtype = numberType(type))
      return declare({name, dtype, Sizes()}, /*isNumber=*/true);
    if (isGeneric(type, "Optional"))
      return isGiven(name, reserved) ? fromType(name, type.operands[1], reserved, depth + 1)
                                     : Value();
    std::vector<Value> items;
    auto addItem = [&](const Expression &itemType, size_t later) {
      items.push_back(fromType(itemName(name, items.size()), itemType, later, depth + 1));
    };
    if (isGeneric(type, "Tuple")) {
      size_t later = reserved + countInputs(type);
      for (const Expression &item : llvm::drop_begin(type.operands))
        addItem(item, later -= countInputs(item));
      return heap.tuple(items);
    }
    if (isGeneric(type, "List")) {
      do
        addItem(type.operands[1], reserved);
      while (isGiven(itemName(name, items.size()), reserved));
      return heap.list(items);
    }
    if (isGeneric(type, "Dict") && type.operands[1].isName("str"))
      return fromNamedShapes(name);
    throw Error("the parameter " + quote(name) +
                " of forward is not made of tensors and numbers; "
                "give it a default value, or wrap the model in one that supplies it");
  }

  /// Whether `--input-shape` speaks of this input or of a part of it.
  bool isGiven(const std::string &name, size_t reserved) const {
    heap.spend(1 + given.size());
    return llvm::any_of(given, [&](const InputShape &shape) {
      if (shape.name.empty())
        return given.size() > declared.size() + reserved;
      return shape.name == name || isPartOf(shape, name);
    });
  }

  bool addToGraph() {
    std::optional<llvm::SmallVector<mlir::Value>> values = tensors.g.addInputs(declared);
    if (!values)
      return false;
    for (auto [value, slot] : llvm::zip_equal(*values, slots)) {
      aten::Tensor &tensor = slot.cell->tensor.emplace(tensors.g, value);
      if (slot.isNumber)
        tensor.markAsNumber();
    }
    return true;
  }

private:
  struct Slot {
    TensorCell *cell;
    bool isNumber;
  };

  static std::string itemName(const std::string &name, size_t index) {
    return name + "_" + std::to_string(index);
  }

  Value declare(DeclaredInput input, bool isNumber = false) {
    heap.spend(100 + input.name.size());
    declared.push_back(std::move(input));
    Value value = tensors.wrapLater();
    slots.push_back({&value.asTensor(), isNumber});
    return value;
  }

  Value fromNamedShapes(const std::string &name) {
    Value dict = heap.dict();
    for (const InputShape &shape : given)
      if (isPartOf(shape, name))
        heap.setItem(dict, heap.string(shape.name.substr(name.size() + 1)), declare({shape.name}));
    require(!dict.asDict().entries.empty(),
            "the parameter " + quote(name) +
                " of forward is a dict, whose keys the file does not "
                "hold; give each entry as --input-shape " +
                printable(name) + "_KEY=SHAPE");
    return dict;
  }

  bool isPartOf(const InputShape &shape, const std::string &name) const {
    return shape.name.starts_with(name + "_") &&
           llvm::none_of(forward.syntax->parameters,
                         [&](const Parameter &other) { return other.name == shape.name; });
  }

  Tensors &tensors;
  Heap &heap;
  const Function &forward;
  llvm::ArrayRef<InputShape> given;
  std::vector<DeclaredInput> declared;
  std::vector<Slot> slots;
};

llvm::ArrayRef<Parameter> inputParameters(const Function &forward) {
  require(!forward.syntax->parameters.empty(), "forward has no parameter for the model itself");
  return llvm::ArrayRef(forward.syntax->parameters).drop_front();
}

std::optional<std::vector<Value>> knownInputs(const Function &forward,
                                              std::span<const Value> examples, Tensors &tensors,
                                              Interpreter &interpreter) {
  llvm::ArrayRef<Parameter> parameters = inputParameters(forward);
  size_t reserved = 0;
  for (const Parameter &parameter : parameters)
    reserved += parameter.defaultValue ? 0 : countInputs(parameter.type);

  InputCollector inputs(tensors, forward);
  std::vector<Value> arguments;
  for (auto [i, parameter] : llvm::enumerate(parameters)) {
    const auto &[name, type, defaultValue] = parameter;
    reserved -= defaultValue ? 0 : countInputs(type);
    if (examples.size() == parameters.size())
      arguments.push_back(inputs.fromExample(name, examples[i]));
    else if (!defaultValue || (mayHoldTensors(type) && inputs.isGiven(name, reserved)))
      arguments.push_back(inputs.fromType(name, type, reserved));
    else
      arguments.push_back(interpreter.evaluateAlone(*defaultValue, *forward.file));
  }
  return inputs.addToGraph() ? std::optional(arguments) : std::nullopt;
}

Value unknownInput(const Expression &type, Tensors &tensors) {
  if (!isTensor(type))
    return Unknown{};
  GraphBuilder &g = tensors.g;
  Value guess = tensors.wrap({g, g.standIn({1}, DType::F32, /*dependsOnData=*/true)});
  return Unknown{true, &guess.asTensor()};
}

} // namespace

std::vector<Value> addModelInputs(const Function &forward, std::span<const Value> examples,
                                  Tensors &tensors, Interpreter &interpreter) {
  std::optional<std::vector<Value>> known;
  if (auto refusal = tensors.g.attempt(
          "", [&] { known = knownInputs(forward, examples, tensors, interpreter); }))
    tensors.g.problems.note(refusal->cause);
  if (known)
    return *known;
  std::vector<Value> arguments;
  for (const Parameter &parameter : inputParameters(forward))
    arguments.push_back(parameter.defaultValue
                            ? interpreter.evaluateAlone(*parameter.defaultValue, *forward.file)
                            : unknownInput(parameter.type, tensors));
  return arguments;
}

} // namespace tcc::torchscript
