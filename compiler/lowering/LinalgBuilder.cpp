#include "compiler/lowering/LinalgBuilder.h"

#include "dialect/KernelOps.h"
#include "dialect/ReduceOps.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

using namespace mlir;

namespace tcc {
namespace {

void createGeneric(LinalgBuilder &b, ArrayRef<Operand> operands, size_t outputs,
                   int64_t parallelLoops, int64_t reductionLoops, LinalgBuilder::Formula formula) {
  SmallVector<Value> memrefs;
  SmallVector<AffineMap> maps;
  for (Operand operand : operands) {
    if (operand.indices.empty())
      for (int64_t dim = 0; dim < cast<MemRefType>(operand.memref.getType()).getRank(); ++dim)
        operand.indices.push_back(b.loop(dim));
    memrefs.push_back(operand.memref);
    maps.push_back(
        AffineMap::get(parallelLoops + reductionLoops, 0, operand.indices, b.builder.getContext()));
  }
  SmallVector<utils::IteratorType> iterators(parallelLoops, utils::IteratorType::parallel);
  iterators.append(reductionLoops, utils::IteratorType::reduction);
  linalg::GenericOp::create(
      b.builder, b.location, ArrayRef(memrefs).drop_back(outputs),
      ArrayRef(memrefs).take_back(outputs), maps, iterators,
      [&](OpBuilder &, Location, ValueRange arguments) {
        auto results =
            formula(llvm::map_to_vector(arguments, [&](Value x) { return b.scalar(x); }));
        linalg::YieldOp::create(b.builder, b.location, llvm::to_vector_of<Value>(results));
      });
}

/// Builds a nest, and places the builder inside it for as long as this lives.
class InsideNest {
public:
  InsideNest(LinalgBuilder &b, const ReductionSpec *reduction) : guard(b.builder) {
    auto nest =
        NestOp::create(b.builder, b.location, ReductionAttr(), RegisterTileAttr(), IntegerAttr());
    if (reduction) {
      nest.setReduction(reduction->kind);
      nest.setWidens(reduction->widens);
    }
    if (reduction && reduction->tile) {
      nest.setTileAttr(reduction->tile);
      nest.setVectorLoop(reduction->vectorLoop);
    }
    b.builder.createBlock(&nest.getRegion());
  }

private:
  OpBuilder::InsertionGuard guard;
};

} // namespace

Type View::elementType() const { return cast<MemRefType>(buffer.getType()).getElementType(); }

Sizes roomFor(const Sizes &shape) {
  return llvm::map_to_vector(shape, [](Extent x) { return x.dependsOn(isLocal) ? x.most() : x; });
}

Scalar combine(Reduction kind, Scalar a, Scalar b) {
  switch (kind) {
  case Reduction::Sum:
    return a + b;
  case Reduction::Product:
    return a * b;
  case Reduction::Max:
    return maximum(a, b);
  case Reduction::Min:
    return minimum(a, b);
  }
  llvm_unreachable("unknown reduction");
}

Scalar multiplyAdd(Scalar a, Scalar b, Scalar c) {
  return a.isFloat() ? a.apply<math::FmaOp>(b, c) : a * b + c;
}

Scalar widenHalf(Scalar stored, DType dtype) {
  OpBuilder &builder = stored.getBuilder();
  if (dtype == DType::BF16)
    return castElement(stored, builder.getBF16Type(), builder.getF32Type());
  if (dtype != DType::F16)
    return stored;
  Value half =
      arith::BitcastOp::create(builder, Value(stored).getLoc(), builder.getF16Type(), stored);
  return Scalar(builder, half).toFloat(32);
}

View LinalgBuilder::shifted(View view, int64_t dim, Scalar position, Extent steps) {
  view.offset = addScaled(view.offset, position, steps * view.layout.strides[dim]);
  return view;
}

View LinalgBuilder::at(View view, ArrayRef<Scalar> position) {
  for (auto [dim, index] : llvm::enumerate(position))
    view = shifted(view, dim, index);
  const OpenLayout &layout = view.layout;
  return view.with({layout.shape.dropFront(position.size()),
                    layout.strides.dropFront(position.size()), layout.offset});
}

View LinalgBuilder::scratch(const OpenLayout &layout, Type elementType) {
  return {scratchBuffer(layout.span(), elementType), layout};
}

View LinalgBuilder::scratch(const Sizes &shape, Dims order, Type elementType) {
  View view = scratch(OpenLayout::inOrder(roomFor(shape), order), elementType);
  view.layout.shape = shape;
  return view;
}

Value LinalgBuilder::memref(const View &view) {
  const OpenLayout &layout = view.layout;
  Value offset = view.offset ? scalar(view.offset) + index(layout.offset) : Value();
  return ViewOp::create(
      builder, location, MemRefType::get(layout.shape.typical(), view.elementType()), view.buffer,
      offset, offset ? 0 : layout.offset, layout.strides,
      layout.shape.isFixed() ? Attribute() : sizesAttribute(builder.getContext(), layout.shape));
}

Value LinalgBuilder::panels(const View &view, int64_t dim, Extent extent) {
  Sizes shape = view.shape().dropBack();
  if (view.shape().back() == 1)
    return memref(view.with({shape, view.layout.strides.dropBack(), view.layout.offset}));
  shape[dim] = extent;
  return PanelsOp::create(builder, location, MemRefType::get(shape.typical(), view.elementType()),
                          memref(view), dim);
}

Value LinalgBuilder::padded(Value source, const Sizes &low, Dims shape) {
  auto type = cast<MemRefType>(source.getType());
  if (shape == type.getShape() && low.isFixed())
    return source;
  return PaddedOp::create(builder, location, type.clone(shape), source, low);
}

Value LinalgBuilder::constantOf(Type type, DType dtype, double value) {
  TypedAttr attr;
  if (isFloat(dtype))
    attr = builder.getFloatAttr(type, value);
  else if (unsigned bits = type.getIntOrFloatBitWidth(); std::isinf(value))
    attr = builder.getIntegerAttr(type, value < 0 ? llvm::minIntN(bits) : llvm::maxIntN(bits));
  else
    attr = builder.getIntegerAttr(type, static_cast<int64_t>(value));
  return arith::ConstantOp::create(builder, location, attr);
}

Scalar LinalgBuilder::load(const View &view) {
  Value position = addScaled(index(view.layout.offset), view.offset, 1);
  return scalar(memref::LoadOp::create(builder, location, view.buffer, position));
}

void LinalgBuilder::store(Scalar value, const View &view) {
  Value position = addScaled(index(view.layout.offset), view.offset, 1);
  memref::StoreOp::create(builder, location, value, view.buffer, position);
}

Scalar LinalgBuilder::loadIndex(const View &view, Extent most) {
  return minimum(maximum(toIndex(load(view)), index(0)), index(most));
}

void LinalgBuilder::fill(const View &view, DType dtype, double value) {
  Value constant = constantOf(view.elementType(), dtype, value);
  map({}, view, [&](ArrayRef<Scalar>) { return Scalars{scalar(constant)}; });
}

void LinalgBuilder::count(const View &vector, Extent start) {
  forEach(vector.shape().front(), [&](Scalar i) {
    Scalar value = scalar(
        arith::IndexCastOp::create(builder, location, vector.elementType(), i + index(start)));
    map({}, shifted(vector, 0, i).sliced(0, 0, 1),
        [&](ArrayRef<Scalar>) { return Scalars{value}; });
  });
}

void LinalgBuilder::map(ArrayRef<View> inputs, ArrayRef<View> outputs, Formula formula) {
  InsideNest nest(*this, nullptr);
  const Sizes &shape = outputs.front().shape();
  SmallVector<Operand> operands;
  for (const View &view : llvm::concat<const View>(inputs, outputs))
    operands.push_back({memref(view.broadcastTo(shape))});
  createGeneric(*this, operands, outputs.size(), shape.size(), 0,
                [&](ArrayRef<Scalar> x) { return formula(x.take_front(inputs.size())); });
}

void LinalgBuilder::fillAndReduce(const ReductionSpec &reduction, const View &result, Value sums) {
  int64_t rank = result.shape().size();
  Value identity = constantOf(cast<MemRefType>(sums.getType()).getElementType(), reduction.dtype,
                              reductionIdentity(reduction.kind, reduction.dtype));
  createGeneric(*this, Operand{sums}, 1, rank, 0,
                [&](ArrayRef<Scalar>) { return Scalars{scalar(identity)}; });
  SmallVector<Operand> operands(reduction.inputs);
  // linalg takes a loop's extent from an operand that it indexes alone, so here is one, unread.
  Operand extents{memref(result.with({reduction.steps, Sizes::repeat(reduction.steps.size(), 0)}))};
  for (size_t step = 0; step < reduction.steps.size(); ++step)
    extents.indices.push_back(loop(rank + step));
  operands.append({extents, {sums}});
  createGeneric(*this, operands, 1, rank, reduction.steps.size(), [&](ArrayRef<Scalar> x) {
    return Scalars{reduction.step(x.back(), x.drop_back(2))};
  });
}

void LinalgBuilder::reduce(const ReductionSpec &reduction, const View &result) {
  InsideNest nest(*this, &reduction);
  fillAndReduce(reduction, result, memref(result));
}

void LinalgBuilder::reduce(const ReductionSpec &reduction, ArrayRef<View> inputs,
                           const View &result, Formula epilogue) {
  InsideNest nest(*this, &reduction);
  Type element = storageType(toElementType(builder.getContext(), reduction.dtype));
  Value sums =
      AccumulatorOp::create(builder, location, MemRefType::get(result.shape().typical(), element));
  fillAndReduce(reduction, result, sums);
  SmallVector<Operand> operands;
  for (const View &input : inputs)
    operands.push_back({memref(input.broadcastTo(result.shape()))});
  operands.append({{sums}, {memref(result)}});
  createGeneric(*this, operands, 1, result.shape().size(), 0,
                [&](ArrayRef<Scalar> x) { return epilogue(x.drop_back()); });
}

Scalar LinalgBuilder::gather(Value source, Dims dims, ArrayRef<Scalar> indices) {
  SmallVector<Value> position;
  for (auto [dim, extent] : llvm::zip(dims, source.getDefiningOp<ViewOp>().getSizes())) {
    if (dim >= 0) {
      position.push_back(linalg::IndexOp::create(builder, location, dim));
      continue;
    }
    Scalar wanted = indices.consume_front();
    Scalar inside = extent.isFixed()
                        ? clamp(wanted, 0, extent.fixed() - 1)
                        : minimum(maximum(wanted, wanted.integer(0)), toInteger(index(extent - 1)));
    position.push_back(
        arith::IndexCastOp::create(builder, location, builder.getIndexType(), inside));
  }
  return scalar(memref::LoadOp::create(builder, location, source, position));
}

} // namespace tcc
