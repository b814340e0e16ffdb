#include "compiler/import/compose/Selection.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Sort.h"
#include "compiler/import/onnx/OpTable.h"

namespace tcc::onnx {
namespace {

Value topK(Node &node) {
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), -1);
  Extent extent = extentOf(x, dim);
  require(node.opset < 10 || (isOneElement(node.stored(1)) && isInteger(dtypeOf(node.stored(1)))),
          "the number of values must be one integer");
  Extent k = node.opset < 10 ? node.integer("k")
                             : node.g.measure(node.input(1), extent, ceilDiv(extent, 8));
  node.ignore("sorted");
  compose::Sorted top = compose::topK(node.g, x, dim, k, node.flag("largest", true));
  node.setResult(top.indices, 1);
  return top.values;
}

Value nonZero(Node &node) {
  GraphBuilder &g = node.g;
  Value x = node.input(0), positions = compose::findNonzero(g, x);
  Values rows = compose::coordinatesOf(g, g.unsqueeze(positions, 0), sizesOf(x));
  node.setOutput(0, {rows.empty() ? g.fullInt({0, extentOf(positions, 0)}, DType::I64, 0)
                                  : g.concat(rows, 0)});
  return {};
}

/// Input 0, which without an axis is taken flat.
std::pair<Value, int64_t> alongAxis(Node &node) {
  Value x = node.input(0);
  if (!node.hasAttribute("axis"))
    x = node.g.reshape(x, sizesOf(x).count());
  return {x, node.axis(rankOf(x), 0)};
}

Value compress(Node &node) {
  GraphBuilder &g = node.g;
  auto [x, dim] = alongAxis(node);
  return g.take(x, dim,
                compose::checkedIndices(g, compose::findNonzero(g, node.input(1)), extentOf(x, dim),
                                        /*fromEnd=*/false));
}

Value unique(Node &node) {
  using compose::GroupOrder;
  auto [x, dim] = alongAxis(node);
  compose::Groups groups = compose::groupEqual(
      node.g, x, dim, node.flag("sorted", true) ? GroupOrder::Sorted : GroupOrder::FirstSeen);
  node.setOutput(1, {groups.firsts});
  node.setOutput(2, {groups.inverse});
  node.setOutput(3, {groups.counts});
  return node.g.take(x, dim, groups.firsts);
}

} // namespace

void addSelectionOps(OpTable &ops) {
  ops.add("TopK", topK);
  ops.add("NonZero", nonZero);
  ops.add("Compress", compress);
  ops.add("Unique", unique);
}

} // namespace tcc::onnx
