#include "dialect/Builder.h"

#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/HostTensor.h"
#include "dialect/IrregularOps.h"
#include "dialect/LinearOps.h"
#include "dialect/ReduceOps.h"
#include "dialect/ShapeOps.h"

using namespace mlir;

namespace tcc {

void TensorBuilder::fail(const std::string &message) {
  llvm::report_fatal_error(Twine("tcc built an invalid op: ") + message);
}

ResultRange TensorBuilder::finish(Operation *op) {
  auto rule = llvm::cast<ShapeRule>(op);
  std::string problem, name = op->getName().stripDialect().str();
  {
    ScopedDiagnosticHandler capture(builder.getContext(),
                                    [&](Diagnostic &diagnostic) { problem = diagnostic.str(); });
    if (succeeded(rule.verifyConstraints()))
      if (auto inferred = rule.inferType(); succeeded(inferred)) {
        op->getResult(0).setType(*inferred);
        for (auto [result, type] :
             llvm::zip(op->getResults().drop_front(), rule.inferFurtherTypes(*inferred)))
          result.setType(type);
        if (succeeded(verifyShapeRule(op)))
          return builder.insert(op)->getResults();
      }
  }
  op->destroy();
  // "'tcc.conv2d' op needs..." reads better to a user as "conv2d needs...".
  size_t prefixEnd = problem.find("' op ");
  fail(prefixEnd == std::string::npos ? problem : name + problem.substr(prefixEnd + 4));
}

Value TensorBuilder::rebuild(Operation *op, ArrayRef<Value> operands,
                             function_ref<void(Operation *)> adjust) {
  Operation *copy = op->clone();
  copy->setLoc(location);
  copy->setOperands(operands);
  if (adjust)
    adjust(copy);
  return finish(copy).front();
}

Value TensorBuilder::rebuildAs(Type type, Operation *op, ArrayRef<Value> operands) {
  return rebuild(op, operands, [&](Operation *copy) { copy->getResult(0).setType(type); });
}

RankedTensorType TensorBuilder::tensorType(const Sizes &shape, DType dtype) {
  if (llvm::any_of(shape,
                   [](Extent x) { return !assumeAtMost(0, x) || x.typical() > maxElements; }) ||
      shape.size() > maxRank || product(shape.typical()) > maxElements)
    fail("a tensor of " + shape.format() + " has a negative extent, a rank above " +
         std::to_string(maxRank) + ", or more than 2^40 elements");
  return tensorTypeOf(shape, toElementType(builder.getContext(), dtype));
}

Value TensorBuilder::makeConstant(Attribute elements, StringRef name) {
  auto value = llvm::cast<ElementsAttr>(elements);
  return ConstantOp::create(builder, location, value.getType(), value,
                            name.empty() ? StringAttr() : builder.getStringAttr(name));
}

Value TensorBuilder::constant(Dims shape, DType dtype, std::shared_ptr<const void> data,
                              StringRef name) {
  tensorType(shape, dtype);
  HostTensor tensor{dtype, Layout::rowMajor(shape), std::static_pointer_cast<const char>(data)};
  return makeConstant(tensor.toAttribute(builder.getContext()), name);
}

Value TensorBuilder::realConstant(Dims shape, DType dtype, ArrayRef<double> values) {
  if (tensorType(shape, dtype).getNumElements() != values.size())
    fail(std::to_string(values.size()) + " values cannot fill " + formatShape(shape));
  HostTensor tensor = HostTensor::allocate(dtype == DType::F32 ? dtype : DType::F64, shape);
  if (dtype == DType::F32)
    llvm::copy(values, tensor.elements<float>());
  else
    llvm::copy(values, tensor.elements<double>());
  return cast(constant(shape, tensor.dtype, tensor.data), dtype);
}

Value TensorBuilder::intConstant(Dims shape, ArrayRef<int64_t> values) {
  if (tensorType(shape, DType::I64).getNumElements() != values.size())
    fail(std::to_string(values.size()) + " values cannot fill " + formatShape(shape));
  HostTensor tensor = HostTensor::allocate(DType::I64, shape);
  llvm::copy(values, tensor.elements<int64_t>());
  return constant(shape, DType::I64, tensor.data);
}

Value TensorBuilder::full(const Sizes &shape, DType dtype, double value) {
  if (!shape.isFixed())
    return broadcast(full({}, dtype, value), shape);
  if (dtype == DType::Bool)
    return fullInt(shape, dtype, value != 0);
  if (!isFloat(dtype)) {
    // An infinite bound, as in a clamp, means the type's own limit.
    unsigned bits = 8 * elementSize(dtype);
    int64_t high = dtype == DType::U8 ? 255 : llvm::maxIntN(bits);
    int64_t low = dtype == DType::U8 ? 0 : llvm::minIntN(bits);
    return fullInt(shape, dtype,
                   std::abs(value) < 0x1p63 ? int64_t(value)
                   : value > 0              ? high
                                            : low);
  }
  RankedTensorType type = tensorType(shape, dtype);
  return makeConstant(
      DenseElementsAttr::get(type, builder.getFloatAttr(type.getElementType(), value)));
}

Value TensorBuilder::fullInt(const Sizes &shape, DType dtype, int64_t value) {
  if (!shape.isFixed())
    return broadcast(fullInt({}, dtype, value), shape);
  if (isFloat(dtype))
    return full(shape, dtype, static_cast<double>(value));
  RankedTensorType type = tensorType(shape, dtype);
  APInt bits(64, dtype == DType::Bool ? value != 0 : value);
  return makeConstant(DenseElementsAttr::get(type, bits.trunc(type.getElementTypeBitWidth())));
}

Value TensorBuilder::extent(Extent value) {
  return value.isFixed() ? fullInt({}, DType::I64, value.fixed())
                         : reshape(create<RangeOp>(value, Extent(1)), {});
}

Value TensorBuilder::extents(const Sizes &values) {
  if (values.isFixed())
    return intConstant(std::ssize(values), values.fixed());
  return concat(llvm::map_to_vector(values, [&](Extent x) { return reshape(extent(x), 1); }), 0);
}

Value TensorBuilder::iota(Extent extent, int64_t dim, int64_t rank) {
  Sizes shape = Sizes::repeat(rank, 1).with(dim, extent);
  if (!extent.isFixed())
    return reshape(create<RangeOp>(Extent(0), extent), shape);
  if (extent.fixed() < 0 || extent.fixed() > (1 << 28))
    fail("a range of " + std::to_string(extent.fixed()) + " is negative or longer than 2^28");
  return intConstant(shape.fixed(), identityPermutation(extent.fixed()));
}

Value TensorBuilder::reshape(Value x, const Sizes &shape) {
  return sizesOf(x) == shape ? x : createAs<ReshapeOp>(tensorType(shape, dtypeOf(x)), x);
}

Value TensorBuilder::transpose(Value x, Dims permutation) {
  if (permutation == Dims(identityPermutation(rankOf(x))))
    return x;
  return create<TransposeOp>(x, permutation);
}

Value TensorBuilder::swapDims(Value x, int64_t a, int64_t b) {
  requireDim(a, rankOf(x));
  requireDim(b, rankOf(x));
  Shape permutation = identityPermutation(rankOf(x));
  std::swap(permutation[a], permutation[b]);
  return transpose(x, permutation);
}

Value TensorBuilder::slice(Value x, int64_t dim, Extent start, Extent size, int64_t step) {
  requireDim(dim, rankOf(x));
  if (start == 0 && step == 1 && size == extentOf(x, dim))
    return x;
  return create<SliceOp>(x, dim, size == 0 ? 0 : start, size, size.most() > 1 ? step : 1);
}

Value TensorBuilder::broadcast(Value x, const Sizes &shape) {
  return sizesOf(x) == shape ? x : createAs<BroadcastOp>(tensorType(shape, dtypeOf(x)), x);
}

Value TensorBuilder::unsqueeze(Value x, int64_t dim) {
  requireDim(dim, rankOf(x) + 1);
  Sizes shape = sizesOf(x);
  shape.insert(shape.begin() + dim, 1);
  return reshape(x, shape);
}

Value TensorBuilder::squeeze(Value x, Dims dims) {
  Sizes shape;
  for (auto [dim, extent] : llvm::enumerate(sizesOf(x)))
    if (!llvm::is_contained(dims, dim))
      shape.push_back(extent);
  return reshape(x, shape);
}

Value TensorBuilder::alongDim(Value vector, int64_t dim, int64_t rank) {
  requireDim(dim, rank);
  return reshape(vector, Sizes::repeat(rank, 1).with(dim, sizesOf(vector).count()));
}

Value TensorBuilder::concat(ArrayRef<Value> parts, int64_t dim) {
  return parts.size() == 1 ? parts.front() : create<ConcatOp>(parts, dim);
}

Value TensorBuilder::pad(Value x, Value value, const Sizes &low, const Sizes &high) {
  return create<PadOp>(x, value, low, high);
}

Value TensorBuilder::insertSlice(Value x, Value update, int64_t dim, Extent start, int64_t step) {
  return create<InsertSliceOp>(x, update, dim, start, step);
}

Value TensorBuilder::gather(Value x, ArrayRef<Value> indices, Dims dims, const Sizes &shape) {
  return createAs<GatherOp>(tensorType(shape, dtypeOf(x)), x, indices, dims);
}

Value TensorBuilder::take(Value x, int64_t dim, Value indices) {
  requireDim(dim, rankOf(x));
  Sizes after = sizesOf(x).dropFront(dim + 1);
  Sizes shape = sizesOf(x).takeFront(dim).followedBy(sizesOf(indices)).followedBy(after);
  Sizes indexShape = sizesOf(indices).followedBy(Sizes::repeat(after.size(), 1));
  Shape dims;
  for (int64_t source = 0; source < rankOf(x); ++source)
    dims.push_back(source < dim ? source : source == dim ? -1 : source + rankOf(indices) - 1);
  return gather(x, reshape(indices, indexShape), dims, shape);
}

Value TensorBuilder::scatter(Value x, int64_t dim, Value indices, Value updates,
                             std::optional<Reduction> kind) {
  return create<ScatterOp>(x, indices, updates, dim,
                           kind ? ReductionAttr::get(builder.getContext(), *kind) : nullptr);
}

Value TensorBuilder::flip(Value x, int64_t dim) {
  requireDim(dim, rankOf(x));
  Extent size = extentOf(x, dim);
  return size.most() <= 1 ? x : take(x, dim, sub(extent(size - 1), iota(size)));
}

void TensorBuilder::check(Value failed, StringRef message) {
  CheckOp::create(builder, location, cast(failed, DType::Bool), message);
}

Value TensorBuilder::add(Value a, Value b) { return create<AddOp>(a, b); }
Value TensorBuilder::sub(Value a, Value b) { return create<SubOp>(a, b); }
Value TensorBuilder::mul(Value a, Value b) { return create<MulOp>(a, b); }
Value TensorBuilder::div(Value a, Value b) { return create<DivOp>(a, b); }

Value TensorBuilder::where(Value condition, Value a, Value b) {
  return create<WhereOp>(condition, a, b);
}

Value TensorBuilder::compare(Comparison predicate, Value a, Value b) {
  return create<CompareOp>(a, b, predicate);
}

Value TensorBuilder::isNan(Value x) { return compare(Comparison::Ne, x, x); }

Value TensorBuilder::cast(Value x, DType dtype) {
  return dtypeOf(x) == dtype ? x : createAs<CastOp>(tensorType(sizesOf(x), dtype), x);
}

Value TensorBuilder::combine(Reduction kind, Value a, Value b) {
  switch (kind) {
  case Reduction::Sum:
    return add(a, b);
  case Reduction::Product:
    return mul(a, b);
  case Reduction::Max:
    return create<MaximumOp>(a, b);
  case Reduction::Min:
    return create<MinimumOp>(a, b);
  }
  llvm_unreachable("unknown reduction");
}

Value TensorBuilder::reduce(Reduction kind, Value x, Dims dims) {
  if (dims.empty())
    return x;
  return create<ReduceOp>(x, kind, dims);
}

Value TensorBuilder::mean(Value x, Dims dims) {
  Extent length = sizesOf(x).permuted(dims).count();
  auto count = [&](DType dtype) {
    return length.isFixed() ? full({}, dtype, length.fixed()) : cast(extent(length), dtype);
  };
  // Rounded only once, the mean of equal values is that value.
  if (dtypeOf(x) == DType::F32)
    return cast(mul(sumInDoubles(*this, x, dims), length.isFixed()
                                                      ? full({}, DType::F64, 1.0 / length.fixed())
                                                      : reciprocal(count(DType::F64))),
                DType::F32);
  Value sum = reduce(Reduction::Sum, x, dims);
  return div(sum, count(dtypeOf(x)));
}

Value TensorBuilder::sumTo(Value x, const Sizes &shape) {
  Shape dims;
  for (int64_t dim = 0, added = rankOf(x) - shape.size(); dim < rankOf(x); ++dim)
    if (extentOf(x, dim) != 1 && (dim < added || shape[dim - added].most() == 1))
      dims.push_back(dim);
  // Summing each sample first gives the threads work to share, and less rounding error.
  if (dims.size() > 1 && product(permute(typicalShapeOf(x), Dims(dims).drop_front())) >= 32) {
    x = reduce(Reduction::Sum, x, Dims(dims).drop_front());
    dims.truncate(1);
  }
  return reshape(reduce(Reduction::Sum, x, dims), shape);
}

Value TensorBuilder::matmul(Value a, Value b) { return create<MatmulOp>(a, b); }

Value TensorBuilder::conv2d(Value x, Value weight, Value bias, Dims stride, Dims padding,
                            Dims dilation, int64_t groups) {
  return create<Conv2dOp>(x, weight, bias, stride, padding, dilation, groups);
}

void TensorBuilder::requireDim(int64_t dim, int64_t rank) {
  if (dim < 0 || dim >= rank)
    fail("there is no dimension " + std::to_string(dim) + " in a tensor of rank " +
         std::to_string(rank));
}

} // namespace tcc
