#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/GridSample.h"

#include <array>
#include <cmath>

using tcc::compose::Interpolation;

namespace tcc::aten {
namespace {

struct Mode {
  Interpolation kind;
  /// For the nearest neighbour, whether pixels are matched by their centres.
  bool isExact = false;
  bool antialias = false;
};

/// PyTorch computes positions in the type of the image, and the rounding decides which pixel is
/// the nearest.
compose::ResizedAxis resizedAxis(DType real, int64_t dim, Extent extent, Extent size, double factor,
                                 Mode mode, bool alignCorners) {
  auto source = [=](Expr i) {
    auto rounded = [&](Expr x) { return compose::roundedTo(real, x); };
    auto ratio = [&](Extent a, Extent b) {
      return rounded(rounded(i.like(a)) / rounded(i.like(b)));
    };
    Expr scale = alignCorners ? (i.like(size) > 1).select(ratio(extent - 1, larger(size - 1, 1)), 0)
                 : factor > 0 ? rounded(i.like(1 / factor))
                              : ratio(extent, size);
    Expr corner = rounded(scale * i), centre = rounded(scale * rounded(i + 0.5));
    if (mode.kind == Interpolation::Nearest)
      return mode.isExact ? centre : corner;
    Expr moved = alignCorners && !mode.antialias ? corner : rounded(centre - 0.5);
    bool mayStay = mode.kind == Interpolation::Linear || mode.antialias;
    return mayStay ? i.like(size).equals(extent).select(i, moved) : moved;
  };
  if (!mode.antialias || size == extent)
    return {dim, size, source};
  double steps = size.fixed() - alignCorners;
  double scale = factor > 0 && !alignCorners ? 1 / factor
                 : steps > 0                 ? (extent.fixed() - alignCorners) / steps
                                             : 0;
  return {dim, size, source, std::max(real == DType::F32 ? static_cast<float>(scale) : scale, 1.0)};
}

/// For each spatial dimension, the factor that the user gave, or zero.
llvm::SmallVector<double, 3> scaleFactors(const Call &c, int64_t count) {
  llvm::ArrayRef<Object> given = c.all().take_back(count);
  if (c.has("scale_factors"))
    given = c["scale_factors"].asList();
  else if (!c.has("scales") && !c.has("scales_w"))
    return llvm::SmallVector<double, 3>(count, 0);
  require(given.size() == count, "there must be a scale factor for each spatial dimension");
  return llvm::map_to_vector<3>(given, [](const Object &x) { return x.isNone() ? 0 : x.asReal(); });
}

Value upsample(const Call &c, int64_t count, Mode mode) {
  require(c.self().rank() == count + 2,
          "the input needs a batch, channels and " + llvm::Twine(count) + " spatial dimensions");
  Value x = c.value("self");
  bool blendsIntegers = mode.kind != Interpolation::Nearest && !isFloat(dtypeOf(x));
  require(!blendsIntegers, "only the nearest neighbour resizes integers; convert to float first");
  llvm::SmallVector<compose::ResizedAxis, 3> axes;
  for (auto [axis, factor] : llvm::enumerate(scaleFactors(c, count))) {
    int64_t dim = axis + 2;
    Extent extent = extentOf(x, dim);
    Extent size = c.has("output_size") ? c.sizes("output_size", count)[axis]
                                       : compose::scaledExtent(c.g, extent, factor, DType::F64);
    require(assumeAtMost(1, size) && size.typical() <= maxElements,
            "the size of the result is out of range");
    axes.push_back(resizedAxis(dtypeOf(x) == DType::F64 ? DType::F64 : DType::F32, dim, extent,
                               size, factor, mode, c.flag("align_corners")));
  }
  return compose::resize(c.g, x, axes, {mode.kind, mode.antialias ? -0.5 : -0.75, mode.antialias});
}

void addUpsample(Table &table, const std::string &name, int64_t count, Mode mode) {
  constexpr std::array scales = {"scales=None)", "scales_h=None, scales_w=None)",
                                 "scales_d=None, scales_h=None, scales_w=None)"};
  std::string start = name + "(self, output_size, ";
  if (mode.kind != Interpolation::Nearest)
    start += "align_corners, ";
  auto handler = [=](const Call &c) { return upsample(c, count, mode); };
  table.add(start + "list scale_factors=None)", handler);
  table.add(start + scales[count - 1], handler);
}

Value gridSample(const Call &c) {
  constexpr std::array kinds = {Interpolation::Linear, Interpolation::Nearest,
                                Interpolation::Cubic};
  int64_t kind = c.integer("interpolation_mode"), padding = c.integer("padding_mode");
  require(kind >= 0 && kind <= 2 && padding >= 0 && padding <= 2, "a mode is unknown");
  return compose::gridSample(c.g, c.value("self"), c.value("grid"), kinds[kind],
                             static_cast<compose::GridPadding>(padding), c.flag("align_corners"));
}

} // namespace

void addResizeOps(Table &table) {
  table.startFamily("Resizing", ResultOrder::LikeImage);
  for (int64_t count : {1, 2, 3}) {
    std::string suffix = std::to_string(count) + "d";
    addUpsample(table, "upsample_nearest" + suffix, count, {Interpolation::Nearest});
    addUpsample(table, "_upsample_nearest_exact" + suffix, count,
                {.kind = Interpolation::Nearest, .isExact = true});
  }
  addUpsample(table, "upsample_linear1d", 1, {Interpolation::Linear});
  addUpsample(table, "upsample_bilinear2d", 2, {Interpolation::Linear});
  addUpsample(table, "upsample_trilinear3d", 3, {Interpolation::Linear});
  addUpsample(table, "upsample_bicubic2d", 2, {Interpolation::Cubic});
  addUpsample(table, "_upsample_bilinear2d_aa", 2,
              {.kind = Interpolation::Linear, .antialias = true});
  addUpsample(table, "_upsample_bicubic2d_aa", 2,
              {.kind = Interpolation::Cubic, .antialias = true});

  table.startFamily("Resizing");
  table.add("grid_sampler|grid_sampler_2d|grid_sampler_3d(self, grid, interpolation_mode, "
            "padding_mode, align_corners)",
            gridSample);
  table.add("affine_grid_generator(theta, size, align_corners)", [](const Call &c) {
    return compose::affineGrid(c.g, c.value("theta"), c.ints("size"), c.flag("align_corners"));
  });
}

} // namespace tcc::aten
