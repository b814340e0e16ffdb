#include "compiler/import/aten/Call.h"

#include "compiler/import/aten/Table.h"
#include "compiler/import/compose/Indexing.h"

using llvm::StringRef;

namespace tcc::aten {
namespace {

template <typename Read>
decltype(auto) aboutArgument(StringRef name, const Read &read) {
  try {
    return read();
  } catch (const DefiniteError &error) {
    throw DefiniteError("argument '" + name.str() + "': " + error.what());
  } catch (const Error &error) {
    throw Error("argument '" + name.str() + "': " + error.what());
  }
}

/// A weaker operand counts only if it is of a higher kind: bool, integer, float.
std::optional<DType> combine(std::optional<DType> strong, std::optional<DType> weak) {
  if (!strong || !weak)
    return strong ? strong : weak;
  bool weakCounts = *strong == DType::Bool || (!isFloat(*strong) && isFloat(*weak));
  return weakCounts ? promoteTypes(*strong, *weak) : *strong;
}

} // namespace

DType resultType(llvm::ArrayRef<Object> operands) {
  std::optional<DType> tensors, scalarTensors, numbers;
  auto include = [](std::optional<DType> &group, DType dtype) {
    group = promoteTypes(group.value_or(dtype), dtype);
  };
  for (const Object &operand : operands) {
    if (operand.isNumber()) {
      include(numbers, operand.isReal() ? DType::F32 : operand.isInt() ? DType::I64 : DType::Bool);
    } else if (operand.isTensor()) {
      const Tensor &tensor = operand.asTensor();
      if (tensor.isNumber())
        include(numbers, isFloat(tensor.dtype()) ? DType::F32 : tensor.dtype());
      else
        include(tensor.rank() > 0 ? tensors : scalarTensors, tensor.dtype());
    }
  }
  return combine(tensors, combine(scalarTensors, numbers)).value_or(DType::F32);
}

Value toValue(GraphBuilder &g, const Object &operand, DType dtype) {
  if (operand.isTensor()) {
    const Tensor &x = operand.asTensor();
    return x.dtype() == dtype ? x.read()
                              : g.widen(compose::convert({g, x.read()}, x.dtype(), dtype));
  }
  if (dtype == DType::Bool)
    return g.full({}, dtype, operand.asReal() != 0);
  DType computed = computeType(dtype);
  Value number = isFloat(dtype)     ? g.full({}, computed, operand.asReal())
                 : operand.isReal() ? g.cast(g.full({}, DType::F64, operand.asReal()), computed)
                                    : g.fullInt({}, computed, operand.asInt());
  return g.widen(g.cast(number, dtype));
}

const Object &Call::operator[](StringRef name) const {
  std::optional<size_t> index = signature.find(name);
  assert(index && "the signature has no such parameter");
  return arguments[*index];
}

bool Call::has(StringRef name) const { return signature.find(name) && !(*this)[name].isNone(); }

const Tensor &Call::tensor(StringRef name) const {
  return aboutArgument(name, [&]() -> const Tensor & { return (*this)[name].asTensor(); });
}

std::vector<Tensor> Call::tensors(StringRef name) const {
  return aboutArgument(name, [&] {
    std::vector<Tensor> list;
    for (const Object &element : (*this)[name].asList())
      list.push_back(element.asTensor());
    require(!list.empty(), "the list is empty");
    return list;
  });
}

const Tensor &Call::self() const {
  return aboutArgument("self", [&]() -> const Tensor & { return arguments.front().asTensor(); });
}

Value Call::valueAs(StringRef name, DType dtype) const {
  if (!has(name))
    return {};
  return aboutArgument(name, [&] { return toValue(g, (*this)[name], dtype); });
}

Expr Call::floats(StringRef name) const {
  Expr x(g, value(name));
  return isFloat(x.dtype()) ? x : x.cast(DType::F32);
}

Expr Call::operand(StringRef name, DType dtype) const {
  return {g, aboutArgument(name, [&] { return toValue(g, (*this)[name], dtype); })};
}

Object Call::itemOf(const Object &argument) const {
  if (!argument.isTensor())
    return argument;
  std::optional<Object> item = constantItem(g, argument.asTensor());
  if (std::optional<Extent> extent = item ? std::nullopt : knownExtent(g, argument))
    return extent->fixed();
  if (!item)
    throw DefiniteError("it depends on the data, but must be known when compiling");
  return *item;
}

Extent Call::extentIn(const Object &argument, bool fromData) const {
  if (std::optional<Extent> extent = knownExtent(g, argument))
    return *extent;
  if (fromData && argument.isTensor() && isInteger(argument.asTensor().dtype()) &&
      argument.asTensor().sizes().count() == 1)
    return g.measureExtents(argument.asTensor().read()).front();
  return itemOf(argument).asInt();
}

Object Call::number(StringRef name) const {
  return aboutArgument(name, [&] { return itemOf((*this)[name]); });
}

bool Call::flag(StringRef name) const {
  return aboutArgument(name, [&] { return has(name) && itemOf((*this)[name]).asBool(); });
}

int64_t Call::integer(StringRef name) const {
  return aboutArgument(name, [&] { return itemOf((*this)[name]).asInt(); });
}

double Call::real(StringRef name) const {
  return aboutArgument(name, [&] { return itemOf((*this)[name]).asReal(); });
}

const std::string &Call::string(StringRef name) const {
  return aboutArgument(name, [&]() -> const std::string & { return (*this)[name].asString(); });
}

Shape Call::ints(StringRef name) const { return sizesIn(name, /*fromData=*/false).fixed(); }

Shape Call::ints(StringRef name, int64_t count) const {
  ints(name);
  return sizes(name, count).fixed();
}

Extent Call::extent(StringRef name) const {
  return aboutArgument(name, [&] { return extentIn((*this)[name], /*fromData=*/true); });
}

Extent Call::position(StringRef name, Extent extent) const {
  std::optional<Extent> known = knownExtent(g, (*this)[name]);
  if (!(*this)[name].isTensor() || (known && (!g.dependsOnData(*known) || known->least() >= 0)))
    return this->extent(name);
  return g.measure(compose::placeInSlice(g, value(name), extent, g.extent(0)), extent,
                   name == "start" ? floorDiv(extent, 4) : extent - floorDiv(extent, 4));
}

Sizes Call::sizes(StringRef name) const { return sizesIn(name, /*fromData=*/true); }

Sizes Call::sizesIn(StringRef name, bool fromData) const {
  if (!has(name))
    return {};
  return aboutArgument(name, [&] {
    const Object &argument = (*this)[name];
    Sizes values;
    for (const Object &element : argument.isList() ? llvm::ArrayRef(argument.asList()) : argument)
      values.push_back(extentIn(element, fromData));
    return values;
  });
}

Sizes Call::sizes(StringRef name, int64_t count) const {
  Sizes values = sizes(name);
  if (values.size() == 1)
    return Sizes::repeat(count, values[0]);
  require(values.size() == count, "argument '" + name + "' has " + llvm::Twine(values.size()) +
                                      " values, but needs " + llvm::Twine(count));
  return values;
}

int64_t Call::dim(StringRef name) const { return wrapDim(integer(name), self().rank()); }

DType Call::dtypeOr(DType otherwise) const {
  return has("dtype") ? decodeScalarType(integer("dtype")) : otherwise;
}

DType Call::promoted(llvm::ArrayRef<StringRef> names) const {
  std::vector<Object> operands;
  for (StringRef name : names)
    operands.push_back((*this)[name]);
  return resultType(operands);
}

Tensor Call::result(Value value, DType dtype) const { return {g, g.narrow(value, dtype)}; }

Object Call::invoke(StringRef op, std::vector<Object> positional) const {
  return Table::get().call(g, op, {std::move(positional)});
}

} // namespace tcc::aten
