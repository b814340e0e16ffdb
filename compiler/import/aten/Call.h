#pragma once

#include "compiler/import/aten/Signature.h"

namespace tcc::aten {

using compose::Expr;
using mlir::Value;

/// One call of an op, as its handler sees it. Arguments are fetched by name; one of the wrong kind
/// throws `Error`. Every `Value` is in a compute type.
class Call {
public:
  Call(GraphBuilder &g, const Signature &signature, std::vector<Object> arguments)
      : g(g), signature(signature), arguments(std::move(arguments)) {}

  const Object &operator[](llvm::StringRef name) const;
  llvm::ArrayRef<Object> all() const { return arguments; }
  /// Whether the signature has this parameter, and the argument is not None.
  bool has(llvm::StringRef name) const;

  const Tensor &tensor(llvm::StringRef name) const;
  std::vector<Tensor> tensors(llvm::StringRef name) const;
  /// The first argument, whatever its name.
  const Tensor &self() const;
  Value value(llvm::StringRef name) const { return tensor(name).read(); }
  /// A tensor or a number, as `toValue` converts it; null for None.
  Value valueAs(llvm::StringRef name, DType dtype) const;
  /// The same for an argument that cannot be None.
  Expr operand(llvm::StringRef name, DType dtype) const;
  /// A tensor as floats: integers and bools become f32.
  Expr floats(llvm::StringRef name) const;

  // Numbers, which may also come as constant tensors of one element. A flag that is absent or None
  // is false.
  Object number(llvm::StringRef name) const;
  bool flag(llvm::StringRef name) const;
  int64_t integer(llvm::StringRef name) const;
  double real(llvm::StringRef name) const;
  const std::string &string(llvm::StringRef name) const;
  /// A list of integers; a single one is a list of one, and None an empty list.
  Shape ints(llvm::StringRef name) const;
  /// Exactly `count` integers; a single one is repeated.
  Shape ints(llvm::StringRef name, int64_t count) const;
  /// The same three where the integers may be computed from run-time extents, or from the data.
  Extent extent(llvm::StringRef name) const;
  Sizes sizes(llvm::StringRef name) const;
  Sizes sizes(llvm::StringRef name, int64_t count) const;
  /// An end of a slice of a dimension of that extent, as Python takes it.
  Extent position(llvm::StringRef name, Extent extent) const;
  /// A dimension of `self()`, made non-negative.
  int64_t dim(llvm::StringRef name = "dim") const;
  /// The "dtype" argument, if there is one.
  DType dtypeOr(DType otherwise) const;

  /// The type that PyTorch computes in when these arguments, tensors or numbers, meet.
  DType promoted(llvm::ArrayRef<llvm::StringRef> names) const;

  /// A new tensor of a type that the handler chooses. A plain `Value` as a result gets the narrow
  /// type of the arguments, if they have one and it is computed in the value's type.
  Tensor result(Value value, DType dtype) const;

  /// Calls another op of the table.
  Object invoke(llvm::StringRef op, std::vector<Object> positional) const;

  GraphBuilder &g;

private:
  Object itemOf(const Object &argument) const;
  Extent extentIn(const Object &argument, bool fromData) const;
  Sizes sizesIn(llvm::StringRef name, bool fromData) const;

  const Signature &signature;
  std::vector<Object> arguments;
};

/// As `torch.result_type`, over tensors and numbers; other objects are passed over.
DType resultType(llvm::ArrayRef<Object> operands);

/// A tensor or a number, rounded or wrapped to `dtype`, in the compute type of that.
Value toValue(GraphBuilder &g, const Object &operand, DType dtype);

} // namespace tcc::aten
