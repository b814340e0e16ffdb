#pragma once

#include "compiler/import/aten/Tensor.h"
#include "compiler/import/compose/Math.h"

#include <variant>

namespace tcc::aten {

struct ComplexTensor {
  Tensor real, imaginary;
};

/// An argument or result of an ATen op. As in TorchScript, element types, layouts and memory
/// formats are integers, a device is a string, and a tuple is a list. Asking for the wrong kind
/// throws `Error`.
class Object {
public:
  using List = std::vector<Object>;

  /// None.
  Object() = default;
  Object(bool value) : content(value) {}
  Object(int value) : content(int64_t{value}) {}
  Object(int64_t value) : content(value) {}
  Object(double value) : content(value) {}
  Object(std::string value) : content(std::move(value)) {}
  Object(const char *value) : content(std::string(value)) {}
  Object(Tensor value) : content(std::move(value)) {}
  Object(ComplexTensor value) : content(std::move(value)) {}
  Object(List value) : content(std::move(value)) {}
  /// Only for a handler's result, which the table turns into a new `Tensor`.
  Object(mlir::Value value) : content(value) {}
  Object(compose::Expr value) : content(mlir::Value(value)) {}
  static Object ofInts(Dims values) { return List(values.begin(), values.end()); }

  bool isNone() const { return is<std::monostate>(); }
  bool isBool() const { return is<bool>(); }
  bool isInt() const { return is<int64_t>(); }
  bool isReal() const { return is<double>(); }
  bool isNumber() const { return isBool() || isInt() || isReal(); }
  bool isString() const { return is<std::string>(); }
  bool isTensor() const { return is<Tensor>(); }
  bool isComplex() const { return is<ComplexTensor>(); }
  bool isList() const { return is<List>(); }
  bool isValue() const { return is<mlir::Value>(); }

  /// These three also take a narrower kind of number.
  bool asBool() const;
  int64_t asInt() const;
  double asReal() const;
  const std::string &asString() const;
  const Tensor &asTensor() const;
  const ComplexTensor &asComplex() const;
  const List &asList() const;
  mlir::Value asValue() const;

  /// "a tensor", "None": for messages.
  std::string kind() const;

private:
  template <typename T>
  bool is() const {
    return std::holds_alternative<T>(content);
  }
  template <typename T>
  const T &as(const char *expected) const;

  std::variant<std::monostate, bool, int64_t, double, std::string, Tensor, List, mlir::Value,
               ComplexTensor>
      content;
};

/// To and from the numbers of c10::ScalarType. Throws for a type that we cannot hold.
DType decodeScalarType(int64_t code);
int64_t encodeScalarType(DType type);

/// The numbers of c10::MemoryFormat.
enum class MemoryFormat { Contiguous, Preserve, ChannelsLast, ChannelsLast3d };

/// An integer, or for an open extent a number that is known only at run time.
Object objectOf(GraphBuilder &g, Extent extent);
Object objectOf(GraphBuilder &g, const Sizes &sizes);
/// The reverse, unless the object is no integer or depends on the data.
std::optional<Extent> knownExtent(GraphBuilder &g, const Object &object);

/// The Python number in a tensor of one element, if it does not depend on the inputs.
std::optional<Object> constantItem(GraphBuilder &g, const Tensor &tensor);

} // namespace tcc::aten
