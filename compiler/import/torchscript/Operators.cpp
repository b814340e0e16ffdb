#include "compiler/import/torchscript/Operators.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/aten/Table.h"
#include "compiler/import/torchscript/Builtins.h"
#include "compiler/import/torchscript/Limits.h"
#include "compiler/import/torchscript/Tensors.h"
#include "compiler/import/torchscript/Upgrades.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringSwitch.h"

namespace tcc::torchscript {
namespace {

/// Catching an exception takes as long as this many steps.
constexpr uint64_t exceptionSteps = 30;
/// Each guard and each problem reads the archive's record of source lines.
constexpr uint64_t guardSteps = 1000;

bool isOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return llvm::is_contained(names, name);
}

/// Whether an op of the table only asks about a tensor.
bool isQuery(std::string_view name) {
  return isOneOf(name, {"size", "dim", "numel", "stride", "is_contiguous", "is_floating_point"});
}

bool isSameObject(Tensors &tensors, Value a, Value b) {
  if ((a.isLikelyTensor() && b.isNone()) || (a.isNone() && b.isLikelyTensor()))
    return false;
  if (a.isUnknown() || b.isUnknown())
    throw UnknownValueError();
  if (a.isTensor() && b.isTensor())
    return tensors.unwrap(a).isSameAs(tensors.unwrap(b));
  return a.isIdenticalTo(b);
}

} // namespace

Operators::Operators(Tensors &tensors, const ZipArchive &archive, const Place &place)
    : tensors(tensors), heap(tensors.heap), archive(archive), place(place),
      version(readFormatVersion(archive)) {}

Value Operators::call(std::string_view space, std::string_view name, Arguments arguments) {
  try {
    return dispatch(space, name, std::move(arguments));
  } catch (const UnknownValueError &) {
    heap.spend(exceptionSteps);
    return Unknown{};
  } catch (const DefiniteError &error) {
    heap.spend(exceptionSteps);
    noteProblem(error.what());
    return Unknown{};
  }
}

Value Operators::dispatch(std::string_view space, std::string_view name, Arguments arguments) {
  if (space == "torchvision" && aten::Table::get().contains(name))
    return callTable(name, arguments);
  if (space != "aten" && space != "prim")
    return noteUnsupported(space, name, arguments);
  if (std::optional<Value> result = callIntrinsic(name, arguments))
    return *result;

  const Builtins &builtins = Builtins::get();
  BuiltinCall call{heap, arguments.positional};
  Value first = call.getOr(0);
  if (!first.isLikelyTensor() && !(first.isNumber() && call.getOr(1).isLikelyTensor())) {
    if (first.isUnknown() && builtins.contains(name))
      return unknownResult(name, arguments, /*likelyTensor=*/false);
    if (const Builtins::Handler *handler = builtins.find(name, first))
      return (*handler)(call);
  }
  if (first.isUnknown() && isOneOf(name, {"int", "float", "bool", "item"}))
    return unknownResult(name, arguments, /*likelyTensor=*/false);
  if (first.isLikelyTensor() || first.isUnknown())
    if (std::optional<Value> result = readTensor(name, first))
      return *result;
  if (builtins.contains(name) && llvm::all_of(arguments.positional, [&](Value value) {
        return value.isNumber() || tensors.isRunTimeNumber(value);
      }))
    return callOnRunTimeNumbers(name, std::move(arguments));
  if (!aten::Table::get().contains(name))
    return noteUnsupported(space, name, arguments);
  return callTable(name, arguments);
}

std::optional<Value> Operators::callIntrinsic(std::string_view name, const Arguments &arguments) {
  BuiltinCall c{heap, arguments.positional};
  if (name == "__is__" || name == "__isnot__")
    return isSameObject(tensors, c[0], c[1]) == (name == "__is__");
  if (isOneOf(name, {"_unwrap_optional", "unchecked_unwrap_optional", "wait"}))
    return c[0];
  if (name == "NumToTensor")
    return c[0].isUnknown() ? Value(Unknown{true}) : tensors.wrap(tensors.fromNumber(c[0]));
  if (name == "is_grad_enabled")
    return tensors.g.step ? tensors.g.step->recordsGradients : gradEnabled;
  if (name == "set_grad_enabled") {
    gradEnabled = c[0].asBool();
    if (TrainingStep *step = tensors.g.step)
      step->recordsGradients = gradEnabled;
    return Value();
  }
  if (name == "RaiseException")
    throw Error("the model raises an exception for these input shapes: " +
                printable(c[0].isString() ? c[0].asString().substr(0, 1000) : "(no message)"));
  if (name == "ConstantMKLDNNTensor")
    throw Error("torch.jit.optimize_for_inference turned this model's convolution weights into "
                "MKLDNN tensors, which PyTorch leaves out of the file and cannot load either; "
                "save the model after torch.jit.freeze instead");
  return std::nullopt;
}

std::optional<Value> Operators::readTensor(std::string_view name, Value tensor) {
  if (isOneOf(name, {"is_cuda", "is_nested", "is_sparse", "is_sparse_csr", "is_mkldnn", "is_meta",
                     "is_quantized", "is_mps", "is_xpu", "is_xla", "is_vulkan"}))
    return false;
  if (name == "is_complex")
    return tensor.isTensor() && tensor.asTensor().imaginary;
  if (name == "is_cpu")
    return true;
  if (name == "device")
    return heap.string("cpu");
  if (name == "layout")
    return 0; // torch.strided
  if (name == "data")
    return tensors.g.step ? tensors.wrap(tensors.unwrap(tensor).detached()) : tensor;
  if (name == "requires_grad")
    return tensor.asTensor().saved && tensor.asTensor().saved->requiresGrad;
  if (name == "dtype")
    return aten::encodeScalarType(tensors.unwrap(tensor).dtype());
  if (name == "shape")
    return tensors.fromObject(aten::objectOf(tensors.g, tensors.unwrap(tensor).sizes()));
  if (name == "len") {
    require(tensors.unwrap(tensor).rank() > 0, "a tensor without dimensions has no length");
    return tensors.fromObject(aten::objectOf(tensors.g, tensors.unwrap(tensor).sizes().front()));
  }
  if (name == "str")
    return heap.string(heap.toString(tensor));
  if (name == "tolist")
    return tensors.toList(tensor);
  if (name == "item")
    return tensors.item(tensor);
  if (!isOneOf(name, {"int", "float", "bool"}))
    return std::nullopt;

  Value number = tensors.item(tensor);
  if (number.isNumber())
    return call("aten", name, {{number}});
  DType type = name == "int" ? DType::I64 : name == "bool" ? DType::Bool : DType::F64;
  const aten::Tensor &source = tensors.unwrap(number);
  if (isFloat(type) && isFloat(source.dtype()))
    return number;
  return tensors.item(tensors.wrap({tensors.g, tensors.g.cast(source.read(), type)}));
}

Value Operators::callOnRunTimeNumbers(std::string_view name, Arguments arguments) {
  llvm::StringRef op = llvm::StringSwitch<llvm::StringRef>(name)
                           .Case("floordiv", "floor_divide")
                           .Case("div", "true_divide")
                           .Case("fabs", "abs")
                           .Case("min", "minimum")
                           .Case("max", "maximum")
                           .Case("__not__", "logical_not")
                           .Default(name);
  if (!aten::Table::get().contains(op) || (name == "log" && arguments.positional.size() > 1))
    failDependsOnData("a number given to " + quote(name));
  // Python computes in 64 bits, and gives a float for a power or quotient of ints.
  bool inFloats = name == "pow" || name == "div" || name == "fmod";
  for (Value &operand : arguments.positional) {
    aten::Tensor number = tensors.fromNumber(operand);
    DType wide = inFloats || isFloat(number.dtype()) ? DType::F64
                 : number.dtype() == DType::Bool     ? DType::Bool
                                                     : DType::I64;
    operand = tensors.wrap({tensors.g, tensors.g.cast(number.read(), wide)});
  }
  Value result = callTable(op, arguments);
  return *readTensor(name == "floor" || name == "ceil" ? "int" : "item", result);
}

Value Operators::callTable(std::string_view name, const Arguments &arguments) {
  if (++tensorOps > limits::tensorOps)
    throw Error("the model runs more than the limit of " +
                countedNoun(limits::tensorOps, "tensor op"));
  std::string op = "aten." + std::string(name);
  if (place.certain && !isQuery(name))
    tensors.g.countOp(op);

  aten::Arguments converted;
  bool usesGuess = false;
  try {
    converted = tensors.toArguments(arguments, usesGuess);
  } catch (const UnknownValueError &) {
    heap.spend(exceptionSteps);
    return unknownResult(name, arguments, !isQuery(name));
  }
  aten::Object result;
  std::optional<Refusal> refusal = tensors.g.attempt(place.layer, [&] {
    upgrade(name, converted, version);
    result = aten::Table::get().call(tensors.g, name, converted);
  });
  if (refusal) {
    heap.spend(exceptionSteps);
    if (refusal->counts(usesGuess || hasStrayed))
      noteProblem(refusal->cause, op);
    return unknownResult(name, arguments, !isQuery(name));
  }
  Value value = tensors.fromObject(result);
  if (!usesGuess)
    return value;
  return value.isTensor() ? Unknown{true, tensors.guessFrom(value)}
                          : unknownResult(name, arguments, !isQuery(name));
}

Value Operators::unknownResult(std::string_view name, const Arguments &arguments,
                               bool likelyTensor) {
  bool readsElements =
      !isQuery(name) && name != "len" && !name.starts_with("new_") && !name.ends_with("_like");
  // Most ops give something like their first argument.
  return Unknown{likelyTensor, readsElements && !arguments.positional.empty()
                                   ? tensors.guessFrom(arguments.positional.front())
                                   : nullptr};
}

Value Operators::noteUnsupported(std::string_view space, std::string_view name,
                                 const Arguments &arguments) {
  std::string op = std::string(space) + "." + std::string(name);
  heap.spend(op.size() + place.layer.size());
  if (place.certain) {
    tensors.g.countOp(op);
    tensors.g.problems.noteUnsupported(op, place.layer);
    lacksOps = true;
  } else {
    uncertainOps.emplace(op, place.layer);
  }
  return unknownResult(name, arguments, /*likelyTensor=*/true);
}

void Operators::noteProblem(const std::string &cause, const std::string &op) {
  if (!place.certain)
    return;
  if (place.file)
    heap.spend(guardSteps + place.file->text.size() / 16);
  tensors.g.problems.note(place.layer, op, cause + describePlace(archive, place));
}

void Operators::reportUncertainOps() {
  Problems &problems = tensors.g.problems;
  for (const auto &[op, layer] : std::exchange(uncertainOps, {}))
    if (lacksOps && !problems.lacks(op))
      problems.noteUnsupported(op + " (in a branch that may not run)", layer);
}

void Operators::failAtRunTime(Value condition, bool failing) {
  heap.spend(guardSteps + place.file->text.size() / 16);
  GraphBuilder &g = tensors.g;
  std::optional<Refusal> refusal = g.attempt(place.layer, [&] {
    compose::Expr holds(g, g.cast(tensors.unwrap(condition).read(), DType::Bool));
    g.checkAtRunTime(failing ? holds : ~holds,
                     "the model raised an exception at " + describeLine(archive, place));
  });
  if (refusal && refusal->counts(hasStrayed))
    noteProblem(refusal->cause, "prim.RaiseException");
}

void Operators::layerEnded(std::string_view layer, Value result) {
  heap.spend(layer.size() / 16);
  auto results = [&] {
    return tensors.g.problems.empty() ? tensors.flatten(result) : OutputLayers::Results();
  };
  if (tensors.g.layerEnded(layer, results))
    throw OutputLayerReached();
}

} // namespace tcc::torchscript
