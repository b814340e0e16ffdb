#pragma once

#include "dialect/Types.h"

#include "mlir/IR/Builders.h"

#include <memory>

namespace tcc {

enum class Reduction : uint64_t;
enum class Comparison : uint64_t;

/// Builds tcc ops, inferring and verifying each as it is made. Dimensions are never negative, and
/// element types are never promoted.
class TensorBuilder {
public:
  using Value = mlir::Value;
  using Attrs = llvm::ArrayRef<mlir::NamedAttribute>;

  TensorBuilder(mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}
  virtual ~TensorBuilder() = default;

  /// Any op, by its name less "tcc.". Null operands and attributes are left out. `type` is for the
  /// ops whose result type is a choice: reshape, broadcast, cast and gather.
  Value op(llvm::StringRef name, llvm::ArrayRef<Value> operands, Attrs attrs = {},
           mlir::RankedTensorType type = {});
  mlir::NamedAttribute intAttr(llvm::StringRef name, int64_t value);
  mlir::NamedAttribute intsAttr(llvm::StringRef name, Dims values);
  mlir::NamedAttribute realAttr(llvm::StringRef name, double value);
  /// A unit attribute, which `op` leaves out unless `present`.
  mlir::NamedAttribute flagAttr(llvm::StringRef name, bool present);
  mlir::RankedTensorType tensorType(Dims shape, DType dtype);

  /// Row-major elements that `data` keeps alive; a bool is a byte. They are not copied.
  Value constant(Dims shape, DType dtype, std::shared_ptr<const void> data,
                 llvm::StringRef name = {});
  Value realConstant(Dims shape, DType dtype, llvm::ArrayRef<double> values);
  Value intConstant(Dims shape, llvm::ArrayRef<int64_t> values);
  Value full(Dims shape, DType dtype, double value);
  Value fullInt(Dims shape, DType dtype, int64_t value);
  /// A scalar of `like`'s element type.
  Value scalar(Value like, double value) { return full({}, dtypeOf(like), value); }
  /// 0, 1, 2 and so on along `dim`, as i64 of the given rank with every other extent one.
  Value iota(int64_t extent, int64_t dim = 0, int64_t rank = 1);

  Value reshape(Value x, Dims shape);
  Value transpose(Value x, Dims permutation);
  Value swapDims(Value x, int64_t a, int64_t b);
  Value slice(Value x, int64_t dim, int64_t start, int64_t size, int64_t step = 1);
  Value broadcast(Value x, Dims shape);
  Value unsqueeze(Value x, int64_t dim);
  /// Drops the given dimensions, whose extents are one.
  Value squeeze(Value x, Dims dims);
  /// Reshapes a vector so that it broadcasts along `dim` of a tensor of the given rank.
  Value alongDim(Value vector, int64_t dim, int64_t rank);
  Value concat(llvm::ArrayRef<Value> parts, int64_t dim);
  Value pad(Value x, Value value, Dims low, Dims high);
  Value insertSlice(Value x, Value update, int64_t dim, int64_t start, int64_t step = 1);
  Value gather(Value x, llvm::ArrayRef<Value> indices, Dims dims, Dims shape);
  /// NumPy's take: the dimensions of `indices` replace `dim`.
  Value take(Value x, int64_t dim, Value indices);
  Value flip(Value x, int64_t dim);
  /// Fails the run with `message` if any element of `failed` is true.
  void check(Value failed, llvm::StringRef message);

  Value add(Value a, Value b) { return op("add", {a, b}); }
  Value sub(Value a, Value b) { return op("sub", {a, b}); }
  Value mul(Value a, Value b) { return op("mul", {a, b}); }
  Value div(Value a, Value b) { return op("div", {a, b}); }
  Value add(Value a, double b) { return add(a, scalar(a, b)); }
  Value mul(Value a, double b) { return mul(a, scalar(a, b)); }
  Value reciprocal(Value x) { return div(scalar(x, 1), x); }
  Value compare(Comparison predicate, Value a, Value b);
  Value isNan(Value x);
  Value where(Value condition, Value a, Value b) { return op("where", {condition, a, b}); }
  Value cast(Value x, DType dtype);
  /// The elementwise op that a reduction repeats.
  Value combine(Reduction kind, Value a, Value b);

  /// These keep the reduced dimensions, with an extent of one.
  Value reduce(Reduction kind, Value x, Dims dims);
  Value mean(Value x, Dims dims);

  /// Undoes a broadcast from `shape`, by summing.
  Value sumTo(Value x, Dims shape);

  Value matmul(Value a, Value b) { return op("matmul", {a, b}); }
  Value conv2d(Value x, Value weight, Value bias, Dims stride, Dims padding, Dims dilation,
               int64_t groups);

  mlir::OpBuilder &builder;
  mlir::Location location;

protected:
  /// Called, and must not return, when an op is invalid. An importer throws; in a pass it is a bug.
  [[noreturn]] virtual void fail(const std::string &message);

private:
  Value makeConstant(mlir::Attribute elements, llvm::StringRef name = {});
  void requireDim(int64_t dim, int64_t rank);
};

} // namespace tcc
