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

  TensorBuilder(mlir::OpBuilder &builder, mlir::Location location)
      : builder(builder), location(location) {}
  virtual ~TensorBuilder() = default;

  /// Any op, from its operands and attributes in the order of its definition:
  /// `create<SoftmaxOp>(x, dim)`.
  template <typename Op, typename... Arguments>
  Value create(const Arguments &...arguments) {
    return createAs<Op>(tensorType({}, DType::F32), arguments...);
  }
  /// For the ops whose result type is a choice, such as reshape and cast.
  template <typename Op, typename... Arguments>
  Value createAs(mlir::Type type, const Arguments &...arguments) {
    return createWithResults<Op>(type, arguments...).front();
  }
  /// For an op with several results, of which `types` need only have the right number.
  template <typename Op, typename... Arguments>
  mlir::ResultRange createWithResults(mlir::TypeRange types, const Arguments &...arguments) {
    mlir::OperationState state(location, Op::getOperationName());
    Op::build(builder, state, types, arguments...);
    return finish(mlir::Operation::create(state));
  }
  /// An op like `op` on other operands, with any changes that `adjust` makes to it.
  Value rebuild(mlir::Operation *op, llvm::ArrayRef<Value> operands,
                llvm::function_ref<void(mlir::Operation *)> adjust = nullptr);
  Value rebuildAs(mlir::Type type, mlir::Operation *op, llvm::ArrayRef<Value> operands);

  mlir::RankedTensorType tensorType(const Sizes &shape, DType dtype);

  /// Row-major elements that `data` keeps alive; a bool is a byte. They are not copied.
  Value constant(Dims shape, DType dtype, std::shared_ptr<const void> data,
                 llvm::StringRef name = {});
  Value realConstant(Dims shape, DType dtype, llvm::ArrayRef<double> values);
  Value intConstant(Dims shape, llvm::ArrayRef<int64_t> values);
  Value full(const Sizes &shape, DType dtype, double value);
  Value fullInt(const Sizes &shape, DType dtype, int64_t value);
  /// A scalar of `like`'s element type.
  Value scalar(Value like, double value) { return full({}, dtypeOf(like), value); }
  /// An extent as an i64 scalar, and several as a vector.
  Value extent(Extent value);
  Value extents(const Sizes &values);
  /// 0, 1, 2 and so on along `dim`, as i64 of the given rank with every other extent one.
  Value iota(Extent extent, int64_t dim = 0, int64_t rank = 1);

  Value reshape(Value x, const Sizes &shape);
  Value transpose(Value x, Dims permutation);
  Value swapDims(Value x, int64_t a, int64_t b);
  Value slice(Value x, int64_t dim, Extent start, Extent size, int64_t step = 1);
  Value broadcast(Value x, const Sizes &shape);
  Value unsqueeze(Value x, int64_t dim);
  /// Drops the given dimensions, whose extents are one.
  Value squeeze(Value x, Dims dims);
  /// Reshapes a vector so that it broadcasts along `dim` of a tensor of the given rank.
  Value alongDim(Value vector, int64_t dim, int64_t rank);
  Value concat(llvm::ArrayRef<Value> parts, int64_t dim);
  Value pad(Value x, Value value, const Sizes &low, const Sizes &high);
  Value insertSlice(Value x, Value update, int64_t dim, Extent start, int64_t step = 1);
  Value gather(Value x, llvm::ArrayRef<Value> indices, Dims dims, const Sizes &shape);
  /// NumPy's take: the dimensions of `indices` replace `dim`.
  Value take(Value x, int64_t dim, Value indices);
  Value scatter(Value x, int64_t dim, Value indices, Value updates,
                std::optional<Reduction> kind = {});
  Value flip(Value x, int64_t dim);
  /// Fails the run with `message` if any element of `failed` is true.
  void check(Value failed, llvm::StringRef message);

  Value add(Value a, Value b);
  Value sub(Value a, Value b);
  Value mul(Value a, Value b);
  Value div(Value a, Value b);
  Value add(Value a, double b) { return add(a, scalar(a, b)); }
  Value mul(Value a, double b) { return mul(a, scalar(a, b)); }
  Value reciprocal(Value x) { return div(scalar(x, 1), x); }
  Value compare(Comparison predicate, Value a, Value b);
  Value isNan(Value x);
  Value where(Value condition, Value a, Value b);
  Value cast(Value x, DType dtype);
  /// The elementwise op that a reduction repeats.
  Value combine(Reduction kind, Value a, Value b);

  /// These keep the reduced dimensions, with an extent of one.
  Value reduce(Reduction kind, Value x, Dims dims);
  Value mean(Value x, Dims dims);

  /// Undoes a broadcast from `shape`, by summing.
  Value sumTo(Value x, const Sizes &shape);

  Value matmul(Value a, Value b);
  Value conv2d(Value x, Value weight, Value bias, Dims stride, Dims padding, Dims dilation,
               int64_t groups);

  mlir::OpBuilder &builder;
  mlir::Location location;

protected:
  /// Called, and must not return, when an op is invalid. An importer throws; in a pass it is a bug.
  [[noreturn]] virtual void fail(const std::string &message);

private:
  /// Infers the types of a new op, verifies it and inserts it.
  mlir::ResultRange finish(mlir::Operation *op);
  Value makeConstant(mlir::Attribute elements, llvm::StringRef name = {});
  void requireDim(int64_t dim, int64_t rank);
};

} // namespace tcc
