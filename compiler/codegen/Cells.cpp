#include "compiler/codegen/Cells.h"

using namespace mlir;

namespace tcc {

SmallVector<CellEmitter::Values> CellEmitter::evaluate(Block *formula, ArrayRef<Cell> cells,
                                                       Value argument, ArrayRef<Value> given) {
  SmallVector<DenseMap<Value, Value>, 4> values(cells.size());
  for (auto [known, value] : llvm::zip(values, given))
    known[argument] = value;
  for (Operation &op : formula->without_terminator())
    if (op.getNumOperands() > 0)
      for (auto [cell, known] : llvm::zip(cells, values))
        compute(op.getResult(0), formula, cell, known);
  SmallVector<Values> results(cells.size());
  for (auto [cell, known, yielded] : llvm::zip(cells, values, results))
    for (Value result : formula->getTerminator()->getOperands())
      yielded.push_back(compute(result, formula, cell, known));
  return results;
}

Scalar CellEmitter::addInPairs(ArrayRef<Cell> cells) {
  if (size_t half = cells.size() / 2) {
    Scalar first = addInPairs(cells.take_front(half));
    return first + addInPairs(cells.drop_front(half));
  }
  DenseMap<Value, Value> values;
  return b.scalar(lanes(cells[0]).widen(compute(nest.narrowTerm, nest.step, cells[0], values)));
}

void CellEmitter::prefetch(const Access &access, const Cell &cell) {
  tcc::prefetch(b, access.buffer, offsetOf(access, cell));
}

void CellEmitter::store(Value value, const Access &access, const Cell &cell) {
  lanes(cell).store(value, access.buffer, offsetOf(access, cell), laneStride(access));
}

Extent CellEmitter::shiftOf(const Access &access, const Cell &cell) const {
  Extent shift = access.base;
  for (auto [loop, amount] : llvm::enumerate(cell.shift))
    if (loop != tiling.vectorLoop || !access.panelSize)
      shift += amount * access.strides[loop];
    else
      shift += amount / access.panelColumns * access.panelSize + amount % access.panelColumns;
  return shift;
}

Extent CellEmitter::laneStride(const Access &access) const {
  return width == 1 ? 0 : access.laneStride(tiling.vectorLoop);
}

Value CellEmitter::startOf(const Access &access) {
  Value start = access.offset;
  for (auto [loop, variable] : llvm::enumerate(position)) {
    Value outer = variable;
    // A tile that is narrower than a panel may start inside one.
    if (variable && loop == tiling.vectorLoop && access.panelColumns > tiling.columns()) {
      Scalar inner = b.scalar(variable).apply<arith::RemUIOp>(b.index(access.panelColumns));
      start = b.addScaled(start, inner, access.isGrouped() ? 0 : access.laneStride(loop));
      outer = b.scalar(variable) - inner;
    }
    start = b.addScaled(start, outer, access.strides[loop]);
  }
  return start;
}

Scalar CellEmitter::offsetOf(const Access &access, const Cell &cell) {
  auto [entry, isNew] = starts.try_emplace(&access, access.offset);
  if (isNew)
    entry->second = startOf(access);
  Scalar shift = b.index(shiftOf(access, cell));
  return entry->second ? b.scalar(entry->second) + shift : shift;
}

Value CellEmitter::load(const Access &access, const Cell &cell) {
  Extent stride = laneStride(access);
  if (access.isGrouped() && width > 1) {
    Value &value = loaded[{&access, cell.active}][shiftOf(access, cell)];
    if (!value)
      value = lanes(cell).loadPerGroup(access.buffer, offsetOf(access, cell), access.panelColumns);
    return value;
  }
  // Packed weights fill their last panel, so they need no mask.
  int64_t active = access.panelSize || stride == 0 ? width : cell.active;
  if (stride.most() > 1 && !cell.limit &&
      !loaded[{&access, active}].contains(shiftOf(access, cell)))
    loadTransposed(access, cell);
  Value &value = loaded[{&access, active}][shiftOf(access, cell)];
  if (!value)
    value = Lanes(b, machine, width, active, access.panelSize ? nullptr : cell.limit)
                .load(access.buffer, offsetOf(access, cell), stride);
  return value;
}

/// If the elements lie side by side along the rows, loads those for several rows' vectors at
/// once.
void CellEmitter::loadTransposed(const Access &access, const Cell &cell) {
  if (rows < 3 || width < 4 || access.strides[tiling.rowLoop] != 1)
    return;
  int64_t count = std::min(width, rows - cell.shift[tiling.rowLoop]);
  if (count < 3)
    return;
  Scalar start = offsetOf(access, cell);
  Values lines;
  for (int64_t lane = 0; lane < cell.active; ++lane)
    lines.push_back(Lanes(b, machine, width, count)
                        .load(access.buffer, start + b.index(lane * laneStride(access)), 1));
  for (auto [row, vector] : llvm::enumerate(transposeVectors(b, lines, count)))
    loaded[{&access, cell.active}][shiftOf(access, cell) + row] = vector;
}

Value CellEmitter::gather(const Access &access, const Cell &cell,
                          function_ref<Value(Value)> valueOf) {
  Value offset = offsetOf(access, cell), offsets;
  for (auto [index, stride] : access.indirect) {
    Scalar term = b.scalar(valueOf(index));
    bool varies = isa<VectorType>(Value(term).getType());
    auto sameLanes = [&](Value x) { return varies ? lanes(cell).widen(x) : x; };
    Value &sum = varies ? offsets : offset;
    sum = b.addScaled(sum,
                      term * (stride.isFixed() ? term.integer(stride.fixed())
                                               : b.scalar(sameLanes(b.index(stride)))),
                      1);
  }
  if (offsets)
    return lanes(cell).gather(access.buffer, b.scalar(offset), laneStride(access), offsets);
  return lanes(cell).load(access.buffer, b.scalar(offset), laneStride(access));
}

Value CellEmitter::compute(Value value, Block *formula, const Cell &cell,
                           DenseMap<Value, Value> &values) {
  if (value.getParentBlock() != formula)
    return value;
  if (Value known = values.lookup(value))
    return known;
  auto valueOf = [&](Value operand) { return compute(operand, formula, cell, values); };
  Value result;
  if (auto input = nest.inputOf.find(value); input != nest.inputOf.end()) {
    const Access &access = nest.inputs[input->second];
    result = access.indirect.empty() ? load(access, cell) : gather(access, cell, valueOf);
  } else {
    Operation *op = value.getDefiningOp();
    result = lanes(cell).apply(*op, llvm::map_to_vector(op->getOperands(), valueOf));
  }
  return values[value] = result;
}

} // namespace tcc
