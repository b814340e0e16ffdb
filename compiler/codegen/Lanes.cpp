#include "compiler/codegen/Lanes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"

using namespace mlir;

namespace tcc {
namespace {

/// Up to this stride it is faster to load the gaps too, and shuffle them away.
constexpr int64_t shortStride = 4;

bool isVector(Value value) { return isa<VectorType>(value.getType()); }

VectorType vectorOf(Value buffer, int64_t width) {
  return VectorType::get(width, cast<MemRefType>(buffer.getType()).getElementType());
}

Value zeros(LoopBuilder &b, VectorType type) {
  return arith::ConstantOp::create(b.builder, b.location, b.builder.getZeroAttr(type));
}

} // namespace

Value shuffle(LoopBuilder &b, Value first, Value second, Dims lanes) {
  return vector::ShuffleOp::create(b.builder, b.location, first, second, lanes);
}

SmallVector<Value> transposeVectors(LoopBuilder &b, SmallVector<Value> vectors, int64_t count) {
  auto type = cast<VectorType>(vectors.front().getType());
  int64_t width = type.getNumElements();
  vectors.resize(width, zeros(b, type));
  // Each round exchanges one bit of the vector's number with that bit of the lane's.
  for (int64_t bit = width / 2; bit >= 1; bit /= 2) {
    Shape low, high;
    for (int64_t lane = 0; lane < width; ++lane) {
      low.push_back(lane & bit ? width + lane - bit : lane);
      high.push_back(low.back() + bit);
    }
    for (int64_t i = 0; i < width; ++i)
      if (!(i & bit))
        std::tie(vectors[i], vectors[i + bit]) =
            std::pair(shuffle(b, vectors[i], vectors[i + bit], low),
                      shuffle(b, vectors[i], vectors[i + bit], high));
  }
  vectors.truncate(count);
  return vectors;
}

Value extractLane(LoopBuilder &b, Value vector, int64_t lane) {
  return isVector(vector) ? vector::ExtractOp::create(b.builder, b.location, vector, lane) : vector;
}

void prefetch(LoopBuilder &b, Value buffer, Scalar offset) {
  memref::PrefetchOp::create(b.builder, b.location, buffer, Value(offset), /*isWrite=*/false,
                             /*localityHint=*/2, /*isDataCache=*/true);
}

Scalar Lanes::positionOf(int64_t lane, Scalar offset, Extent stride) const {
  if (!limit || lane == 0)
    return offset + b.index(stride * lane);
  return offset + minimum(b.index(lane), b.scalar(limit) - 1) * b.index(stride);
}

Value Lanes::mask() const {
  if (limit) {
    auto numbers = llvm::to_vector(llvm::seq<int32_t>(width));
    Value lanes =
        arith::ConstantOp::create(b.builder, b.location, b.builder.getI32VectorAttr(numbers));
    return b.scalar(lanes) < b.scalar(widen(b.toInteger(b.scalar(limit)).toInteger(32)));
  }
  SmallVector<bool> bits(width, false);
  std::fill_n(bits.begin(), active, true);
  auto type = VectorType::get(width, b.builder.getI1Type());
  return arith::ConstantOp::create(b.builder, b.location, DenseElementsAttr::get(type, bits));
}

Value Lanes::widen(Value value) const {
  if (width == 1 || isVector(value))
    return value;
  auto type = VectorType::get(width, value.getType());
  if (Attribute constant; matchPattern(value, m_Constant(&constant)))
    return arith::ConstantOp::create(b.builder, b.location, DenseElementsAttr::get(type, constant));
  return vector::BroadcastOp::create(b.builder, b.location, type, value);
}

Value Lanes::apply(Operation &op, ArrayRef<Value> operands) const {
  bool varies = llvm::any_of(operands, isVector);
  auto wide = llvm::map_to_vector(operands, [&](Value x) { return varies ? widen(x) : x; });
  if (varies && isa<math::FmaOp>(op))
    return vector::FMAOp::create(b.builder, b.location, wide[0], wide[1], wide[2]);
  Operation *copy = b.builder.clone(op);
  copy->setOperands(wide);
  Value result = copy->getResult(0);
  if (varies)
    result.setType(VectorType::get(width, result.getType()));
  return result;
}

Value Lanes::merge(Value updated, Value old) const {
  if (isWhole())
    return updated;
  return arith::SelectOp::create(b.builder, b.location, mask(), updated, old);
}

Value Lanes::load(Value buffer, Scalar offset, Extent stride) const {
  if (stride == 0 || width == 1)
    return memref::LoadOp::create(b.builder, b.location, buffer, Value(offset));
  VectorType type = vectorOf(buffer, width);
  if (stride == 1 && isWhole())
    return vector::LoadOp::create(b.builder, b.location, type, buffer, Value(offset));
  if (stride == 1)
    return vector::MaskedLoadOp::create(b.builder, b.location, type, buffer, Value(offset), mask(),
                                        zeros(b, type));
  if (stride.isFixed() && stride.fixed() <= shortStride && type.getElementTypeBitWidth() >= 32) {
    int64_t step = stride.fixed();
    Lanes run(b, machine, width * llvm::PowerOf2Ceil(step), (active - 1) * step + 1,
              limit ? Value((b.scalar(limit) - 1) * step + 1) : nullptr);
    Value all = run.load(buffer, offset, 1);
    Shape lanes = identityPermutation(width);
    for (int64_t &lane : lanes)
      lane *= step;
    return shuffle(b, all, all, lanes);
  }
  Value result = zeros(b, type);
  for (int64_t lane = 0; lane < active; ++lane)
    result = vector::InsertOp::create(
        b.builder, b.location, load(buffer, positionOf(lane, offset, stride), 0), result, lane);
  return result;
}

Value Lanes::loadPerGroup(Value buffer, Scalar offset, int64_t group) const {
  if (active <= group)
    return load(buffer, offset, 0);
  Value run = Lanes(b, machine, width, (active - 1) / group * group + 1).load(buffer, offset, 1);
  Shape lanes = identityPermutation(width);
  for (int64_t &lane : lanes)
    lane -= lane % group;
  return shuffle(b, run, run, lanes);
}

Value Lanes::gather(Value buffer, Scalar offset, Extent stride, Value offsets) const {
  // The processors' gather instructions are no faster than this.
  Value result = zeros(b, vectorOf(buffer, width));
  for (int64_t lane = 0; lane < active; ++lane) {
    Scalar position = positionOf(lane, offset, stride) + b.scalar(extractLane(b, offsets, lane));
    result =
        vector::InsertOp::create(b.builder, b.location, load(buffer, position, 0), result, lane);
  }
  return result;
}

void Lanes::store(Value value, Value buffer, Scalar offset, Extent stride) const {
  if (stride != 1 || active == 1) {
    // The lanes beyond a limit go first, to be overwritten.
    for (int64_t turn = 0; turn < active; ++turn) {
      int64_t lane = limit ? active - 1 - turn : turn;
      memref::StoreOp::create(b.builder, b.location, extractLane(b, value, lane), buffer,
                              Value(positionOf(lane, offset, stride)));
    }
    return;
  }
  value = widen(value);
  if (limit || (active < width && machine.hasMaskedStores)) {
    vector::MaskedStoreOp::create(b.builder, b.location, buffer, Value(offset), mask(), value);
    return;
  }
  if (active < width)
    value = shuffle(b, value, value, identityPermutation(active));
  vector::StoreOp::create(b.builder, b.location, value, buffer, Value(offset));
}

} // namespace tcc
