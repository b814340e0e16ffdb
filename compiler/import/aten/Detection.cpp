#include "compiler/import/compose/Detection.h"
#include "compiler/import/aten/Families.h"

#include <cmath>

namespace tcc::aten {
namespace {

Value suppress(const Call &c) {
  GraphBuilder &g = c.g;
  Expr boxes = c.floats("dets");
  // torchvision compares in f64, so the threshold must not round up.
  double wanted = c.real("iou_threshold");
  auto single = static_cast<float>(wanted);
  double threshold = boxes.dtype() == DType::F64 ? wanted
                     : single > wanted           ? std::nextafter(single, -HUGE_VALF)
                                                 : single;
  return compose::suppressBoxes(g, g.unsqueeze(boxes, 0),
                                g.unsqueeze(g.unsqueeze(c.value("scores"), 0), 0),
                                boxes.like(threshold), {}, g.extent(maxElements))
      .back();
}

Value alignRegions(const Call &c) {
  Expr x = c.floats("input"), regions = c.operand("rois", x.dtype());
  require(rankOf(regions) == 2 && assumeEqual(extentOf(regions, 1), 5),
          "each region must be an image's index and four coordinates");
  return compose::alignRegions(
      c.g, x, c.g.slice(regions, 1, 1, 4),
      c.g.cast(c.g.squeeze(c.g.slice(regions, 1, 0, 1), 1), DType::I64),
      {c.integer("pooled_height"), c.integer("pooled_width"), c.real("spatial_scale"),
       std::max<int64_t>(c.integer("sampling_ratio"), 0), c.flag("aligned")});
}

} // namespace

void addDetectionOps(Table &table) {
  table.startFamily("Detection, from torchvision");
  table.add("nms(dets, scores, iou_threshold)", suppress);
  table.add(
      "roi_align(input, rois, spatial_scale, pooled_height, pooled_width, sampling_ratio, aligned)",
      alignRegions);
}

} // namespace tcc::aten
