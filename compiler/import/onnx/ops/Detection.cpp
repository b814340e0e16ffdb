#include "compiler/import/compose/Detection.h"
#include "compiler/import/onnx/OpTable.h"

namespace tcc::onnx {
namespace {

Value suppress(Node &node) {
  GraphBuilder &g = node.g;
  Expr boxes = node.floatExpr(0), scores = node.floatExpr(1);
  require(rankOf(boxes) == 3 && assumeEqual(extentOf(boxes, 2), 4),
          "each box must have four numbers");
  Expr first(g, g.slice(boxes, 2, 0, 2)), second(g, g.slice(boxes, 2, 2, 2));
  Values corners = node.flag("center_point_box")
                       ? Values{first - second / 2, first + second / 2}
                       : Values{first.apply<MinimumOp>(second), first.apply<MaximumOp>(second)};
  auto scalar = [&](size_t i, DType dtype, Value otherwise) {
    return node.has(i) && !isEmpty(node.stored(i)) ? g.reshape(g.cast(node.input(i), dtype), {})
                                                   : otherwise;
  };
  Values found = compose::suppressBoxes(
      g, g.concat(corners, 2), scores, scalar(3, boxes.dtype(), boxes.like(0)),
      scalar(4, scores.dtype(), {}), scalar(2, DType::I64, g.extent(0)));
  for (Value &column : found)
    column = g.unsqueeze(column, 1);
  return g.concat(found, 1);
}

Value alignRegions(Node &node) {
  Expr x = node.floatExpr(0);
  bool isAligned = node.opset >= 16 && !node.choose("coordinate_transformation_mode",
                                                    {"half_pixel", "output_half_pixel"});
  return compose::alignRegions(node.g, x, node.floatExpr(1).cast(x.dtype()), node.input(2),
                               {node.integer("output_height", 1), node.integer("output_width", 1),
                                node.real("spatial_scale", 1),
                                std::max<int64_t>(node.integer("sampling_ratio", 0), 0), isAligned,
                                node.choose("mode", {"avg", "max"}) == 1});
}

} // namespace

void addDetectionOps(OpTable &ops) {
  ops.add("NonMaxSuppression", suppress);
  ops.add("RoiAlign", alignRegions);
}

} // namespace tcc::onnx
