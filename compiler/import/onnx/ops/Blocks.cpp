// Weights of a few bits, with a scale for each block. They stay narrow in the library.

#include "compiler/import/onnx/ops/Blocks.h"

#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Products.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/TensorLoader.h"
#include "dialect/PackedOps.h"

namespace tcc::onnx {
namespace {

int64_t readBits(Node &node) {
  int64_t bits = node.integer("bits", 4);
  require(bits == 2 || bits == 4 || bits == 8, "'bits' must be 2, 4 or 8");
  return bits;
}

int64_t readBlock(Node &node, std::optional<int64_t> otherwise = {}) {
  int64_t block = node.integer("block_size", otherwise);
  require(block > 0 && block <= maxElements, "'block_size' must be positive");
  return block;
}

/// Input `i` has `rows` rows of bytes, each of which starts with `columns` numbers of `bits` bits.
Value unpackInput(Node &node, size_t i, int64_t bits, int64_t rows, int64_t columns) {
  checkShape({rows, columns});
  std::string what = "input " + std::to_string(i);
  HostTensor bytes = node.g.evaluate(node.stored(i), what).contiguous();
  require(bytes.dtype == DType::U8 && rows > 0 && bytes.count() % rows == 0 &&
              bytes.count() / rows >= ceilDiv(columns * bits, 8),
          what + " does not hold " + formatShape({rows, columns}) + " numbers of " +
              llvm::Twine(bits) + " bits in bytes");
  return node.g.literal(
      unpackRows(bytes.view(Layout::rowMajor({rows, bytes.count() / rows})), bits, columns));
}

/// Decodes a matrix that is packed into bytes, as are the zero points that follow input `scales`.
Value decodePacked(Node &node, size_t values, size_t scales, int64_t rows, int64_t columns,
                   int64_t block, bool roundsInput) {
  GraphBuilder &g = node.g;
  int64_t bits = readBits(node), blocks = ceilDiv(columns, block);
  Value integers = unpackInput(node, values, bits, rows, columns);
  auto perBlock = [&](size_t i) {
    return g.reshape(g.cast(node.stored(i), DType::F32), {rows, blocks});
  };
  auto decode = [&](Value x, Value zeros) {
    return g.create<DequantizeBlocksOp>(x, perBlock(scales), zeros, block, bits, roundsInput);
  };
  auto filled = [&](int64_t value) { return g.fullInt({rows, blocks}, DType::U8, value); };
  if (!node.has(scales + 1))
    return decode(integers, filled(int64_t{1} << (bits - 1)));
  if (!isFloat(dtypeOf(node.stored(scales + 1))))
    return decode(integers, unpackInput(node, scales + 1, bits, rows, blocks));
  Value blockOfColumn = g.div(g.iota(columns), g.extent(block));
  return g.sub(decode(integers, filled(0)),
               g.take(g.mul(perBlock(scales + 1), perBlock(scales)), 1, blockOfColumn));
}

Value matmulNBits(Node &node) {
  GraphBuilder &g = node.g;
  require(node.integer("weight_prepacked", 0) == 0,
          "weights that are packed for a GPU are not supported");
  constexpr int64_t byteAccuracy = 4;
  Value weights = decodePacked(node, 1, 2, node.integer("N"), node.integer("K"), readBlock(node),
                               node.integer("accuracy_level", 0) == byteAccuracy);
  Value y = compose::matmul(g, node.floatExpr(0), g.swapDims(weights, 0, 1));
  return node.has(5) ? g.add(y, node.inputOfRank(5, 1, 1)) : y;
}

Value gatherBlocks(Node &node) {
  GraphBuilder &g = node.g;
  Shape shape(shapeOf(node.inputOfRank(0, 2)));
  int64_t rank = std::ssize(shape), block = readBlock(node, 128);
  int64_t axis = node.axis(rank, 0, "gather_axis"), blocked = node.axis(rank, 1, "quantize_axis");
  Value table;
  if (node.operand(0).hasFourBits) {
    node.ignore("bits");
    table = dequantizeBlocks(node, 2, blocked, block);
  } else {
    require(blocked == rank - 1, "the blocks of packed bytes must lie along the last dimension");
    shape.back() *= 8 / readBits(node);
    table = g.reshape(
        decodePacked(node, 0, 2, product(Dims(shape).drop_back()), shape.back(), block, false),
        shape);
  }
  Value indices = compose::checkedIndices(g, node.stored(1), shape[axis], /*fromEnd=*/true);
  node.setResultAs(dtypeOf(node.stored(2)), g.take(table, axis, indices));
  return {};
}

} // namespace

Value dequantizeBlocks(Node &node, size_t scales, int64_t axis, int64_t block) {
  GraphBuilder &g = node.g;
  Value x = node.stored(0);
  int64_t bits = node.operand(0).hasFourBits ? 4 : 8, last = rankOf(x) - 1;
  int64_t shift = dtypeOf(x) == DType::I8 ? int64_t{1} << (bits - 1) : 0;
  Sizes blocks = sizesOf(x).with(axis, ceilDiv(extentOf(x, axis).fixed(), block));
  for (size_t i : {scales, scales + 1})
    require(!node.has(i) || sizesOf(node.stored(i)) == blocks,
            "input " + llvm::Twine(i) + " must be " + blocks.format());
  auto asRows = [&](Value part) {
    part = g.swapDims(part, axis, last);
    return g.reshape(part, {sizesOf(part).dropBack().count(), sizesOf(part).back()});
  };
  auto asUnsigned = [&](Value part) {
    return asRows(shift ? g.cast(g.add(g.cast(part, DType::I32), shift), DType::U8) : part);
  };
  Value zeros = node.has(scales + 1) ? node.stored(scales + 1) : g.fullInt(blocks, dtypeOf(x), 0);
  Value rows =
      g.create<DequantizeBlocksOp>(asUnsigned(x), asRows(g.cast(node.stored(scales), DType::F32)),
                                   asUnsigned(zeros), block, bits, false);
  return g.swapDims(g.reshape(rows, sizesOf(g.swapDims(x, axis, last))), axis, last);
}

void addBlockOps(OpTable &ops) {
  ops.add("com.microsoft.MatMulNBits", matmulNBits);
  ops.add("com.microsoft.GatherBlockQuantized", gatherBlocks);
}

} // namespace tcc::onnx
