#include "compiler/import/aten/Object.h"

#include <array>

namespace tcc::aten {
namespace {

constexpr std::array<std::pair<int64_t, DType>, 10> scalarTypes = {{{0, DType::U8},
                                                                    {1, DType::I8},
                                                                    {2, DType::I16},
                                                                    {3, DType::I32},
                                                                    {4, DType::I64},
                                                                    {5, DType::F16},
                                                                    {6, DType::F32},
                                                                    {7, DType::F64},
                                                                    {11, DType::Bool},
                                                                    {15, DType::BF16}}};

} // namespace

template <typename T>
const T &Object::as(const char *expected) const {
  if (const T *value = std::get_if<T>(&content))
    return *value;
  throw Error(std::string("expected ") + expected + ", but found " + kind());
}

bool Object::asBool() const { return isInt() ? asInt() != 0 : as<bool>("a bool"); }
int64_t Object::asInt() const { return isBool() ? as<bool>("") : as<int64_t>("an integer"); }
double Object::asReal() const { return isBool() || isInt() ? asInt() : as<double>("a number"); }
const std::string &Object::asString() const { return as<std::string>("a string"); }
const Tensor &Object::asTensor() const { return as<Tensor>("a tensor"); }
const ComplexTensor &Object::asComplex() const { return as<ComplexTensor>("a complex tensor"); }
const Object::List &Object::asList() const { return as<List>("a list"); }
mlir::Value Object::asValue() const { return as<mlir::Value>("a value"); }

std::string Object::kind() const {
  constexpr std::array kinds = {"None",     "a bool", "an integer", "a float",         "a string",
                                "a tensor", "a list", "a value",    "a complex tensor"};
  return kinds[content.index()];
}

DType decodeScalarType(int64_t code) {
  for (auto [known, dtype] : scalarTypes)
    if (known == code)
      return dtype;
  throw Error(code >= 8 && code <= 10
                  ? "this op cannot make a complex tensor; use torch.complex or torch.polar"
                  : "quantized, 8-bit float and wide unsigned tensors are not "
                    "supported");
}

int64_t encodeScalarType(DType type) {
  return llvm::find_if(scalarTypes, [&](auto entry) { return entry.second == type; })->first;
}

Object objectOf(GraphBuilder &g, Extent extent) {
  if (extent.isFixed())
    return extent.fixed();
  Tensor number(g, g.extent(extent));
  number.markAsNumber();
  return number;
}

Object objectOf(GraphBuilder &g, const Sizes &sizes) {
  Object::List list;
  for (Extent extent : sizes)
    list.push_back(objectOf(g, extent));
  return list;
}

std::optional<Extent> knownExtent(GraphBuilder &g, const Object &object) {
  if (object.isInt())
    return object.asInt();
  if (!object.isTensor() || !isInteger(object.asTensor().dtype()) ||
      object.asTensor().sizes().count() != 1)
    return std::nullopt;
  std::optional<Sizes> values = g.tryEvaluateExtents(object.asTensor().read());
  return values ? std::optional(values->front()) : std::nullopt;
}

std::optional<Object> constantItem(GraphBuilder &g, const Tensor &tensor) {
  if (!assumeEqual(tensor.sizes().count(), 1))
    throw Error("a tensor of shape " + tensor.sizes().format() + " is used as one number");
  std::optional<HostTensor> known = g.tryEvaluate(tensor.read());
  if (!known)
    return std::nullopt;
  if (isFloat(tensor.dtype()))
    return known->toDoubles()[0];
  int64_t value = known->toIntegers()[0];
  return tensor.dtype() == DType::Bool ? Object(value != 0) : Object(value);
}

} // namespace tcc::aten
