#include "compiler/import/compose/GridSample.h"
#include "compiler/import/compose/Resize.h"
#include "compiler/import/onnx/OpTable.h"

#include <cmath>

namespace tcc::onnx {
namespace {

using compose::Interpolation;

enum class Coordinates {
  HalfPixel,
  HalfPixelSymmetric,
  PyTorchHalfPixel,
  AlignCorners,
  Asymmetric,
  HalfPixelForNearest,
  CropAndResize
};
enum class Rounding { HalfDown, HalfUp, Floor, Ceil };

/// One resized dimension.
struct Stretch {
  int64_t dim;
  Extent extent;
  Extent size = 0;
  /// The scale, as a fraction so that one that comes from sizes stays exact.
  double numerator = 1, denominator = 1;
  /// Whether it is `size` over `extent` instead.
  bool isBySizes = false;
  /// The region of interest, as parts of the extent.
  double start = 0, end = 1;
  /// The scale as an f64, if it depends on the data.
  Value scaleFromData;

  double scale() const {
    if (scaleFromData)
      throw DefiniteError(
          "the scale depends on the data, but this kind of resizing must know it when compiling");
    return isBySizes ? static_cast<double>(size.fixed()) / extent.fixed() : numerator / denominator;
  }
  Expr unscale(Expr position) const {
    if (scaleFromData)
      return position / scaleFromData;
    return isBySizes ? position * extent / size : position * denominator / numerator;
  }
  bool changesNothing() const {
    return size == extent && !scaleFromData && (isBySizes || scale() == 1) && start == 0 &&
           end == 1;
  }
};

struct Method {
  compose::Filter filter;
  Coordinates coordinates = Coordinates::Asymmetric;
  /// Before opset 11 there was none, and it went by the direction of the scale.
  std::optional<Rounding> rounding;
  bool antialias = false;
};

Expr sourceOf(const Stretch &s, const Method &method, Expr position) {
  Expr centered = s.unscale(position + 0.5) - 0.5, last = position.like(s.extent - 1);
  Expr hasSeveral = position.like(s.size) > 1;
  Extent steps = larger(s.size - 1, 1);
  auto inFloat = [](Expr x) { return compose::roundedTo(DType::F32, x); };
  switch (method.coordinates) {
  case Coordinates::HalfPixel:
    return centered;
  case Coordinates::HalfPixelSymmetric:
    return centered + (position.like(s.extent) - s.unscale(position.like(s.size))) / 2;
  case Coordinates::PyTorchHalfPixel:
    return hasSeveral.select(centered, 0);
  case Coordinates::AlignCorners:
    return position * last / steps;
  case Coordinates::Asymmetric:
    // This is how PyTorch's "nearest" is exported, so round as PyTorch does.
    if (method.filter.kind == Interpolation::Nearest && method.rounding == Rounding::Floor)
      return inFloat(inFloat(position) * inFloat(s.unscale(position.like(1))));
    return s.unscale(position);
  case Coordinates::HalfPixelForNearest:
    return centered + 0.5;
  case Coordinates::CropAndResize:
    return hasSeveral.select(last * s.start + position * (s.end - s.start) * last / steps,
                             last * (s.start + s.end) / 2);
  }
  llvm_unreachable("unknown coordinates");
}

Expr roundSource(Expr source, Rounding rounding) {
  switch (rounding) {
  case Rounding::HalfDown:
    return (source - 0.5).apply<CeilOp>();
  case Rounding::HalfUp:
    return (source + 0.5).apply<FloorOp>();
  case Rounding::Floor:
    return source.apply<FloorOp>();
  case Rounding::Ceil:
    return source.apply<CeilOp>();
  }
  llvm_unreachable("unknown rounding");
}

Value apply(Node &node, llvm::ArrayRef<Stretch> stretches, const Method &method) {
  bool nearest = method.filter.kind == Interpolation::Nearest;
  std::vector<compose::ResizedAxis> axes;
  for (const Stretch &stretch : stretches) {
    if (stretch.changesNothing())
      continue;
    Method own = method;
    if (!own.rounding && !stretch.scaleFromData)
      own.rounding = stretch.scale() < 1 ? Rounding::Ceil : Rounding::Floor;
    auto source = [=](Expr positions) {
      Expr exact = sourceOf(stretch, own, positions);
      if (nearest && !own.rounding)
        return (stretch.unscale(exact.like(1)) > 1)
            .select(roundSource(exact, Rounding::Ceil), roundSource(exact, Rounding::Floor));
      return nearest ? roundSource(exact, *own.rounding) : exact;
    };
    double width = method.antialias && stretch.scale() < 1 ? 1 / stretch.scale() : 1;
    axes.push_back({stretch.dim, stretch.size, source, width});
  }

  Expr x = node.expr(0);
  DType dtype = dtypeOf(node.stored(0));
  if (nearest || isFloat(dtype))
    return compose::resize(node.g, x, axes, method.filter);
  Expr y(node.g, compose::resize(node.g, x.cast(DType::F64), axes, method.filter));
  return compose::clamp(y.apply<RoundOp>(), lowestValue(dtype), highestValue(dtype))
      .cast(x.dtype());
}

std::vector<Stretch> stretchesOf(Node &node) {
  Sizes shape = sizesOf(node.stored(0));
  std::vector<Stretch> stretches;
  for (int64_t dim : wrapAxes(node.ints("axes", identityPermutation(shape.size())), shape.size()))
    stretches.push_back({dim, shape[dim]});
  return stretches;
}

int64_t toSize(double size) {
  require(size >= 0 && size <= maxElements, "the resized extent is out of range");
  return static_cast<int64_t>(size);
}

void setScales(Node &node, std::vector<Stretch> &stretches, llvm::ArrayRef<double> scales) {
  requireLength("scales", scales.size(), stretches.size());
  for (auto [stretch, scale] : llvm::zip(stretches, scales)) {
    require(scale > 0, "the scales must be positive");
    stretch.numerator = scale;
    // In float, so that 0.7 of 10 is 7 although the nearest float to 0.7 is below it.
    stretch.size = compose::scaledExtent(node.g, stretch.extent, scale, DType::F32);
  }
}

void setScales(Node &node, std::vector<Stretch> &stretches, size_t input) {
  GraphBuilder &g = node.g;
  if (g.tryEvaluate(node.input(input)))
    return setScales(node, stretches, node.knownReals(input, "the scale"));
  requireLength("scales", countOf(node.inputOfRank(input, 1, 1)), stretches.size());
  g.checkAtRunTime(~(node.floatExpr(input) > 0), "the scales must be positive");
  for (auto [i, stretch] : llvm::enumerate(stretches)) {
    Expr scale(g, g.reshape(g.slice(node.input(input), 0, i, 1), {}));
    stretch.scaleFromData = scale.cast(DType::F64);
    stretch.size =
        g.measure((scale * stretch.extent).cast(DType::I64), maxElements, stretch.extent);
  }
}

void setSizes(Node &node, std::vector<Stretch> &stretches, const Sizes &sizes) {
  requireLength("sizes", sizes.size(), stretches.size());
  for (auto [stretch, size] : llvm::zip(stretches, sizes)) {
    toSize(size.typical());
    stretch.size = size;
    stretch.isBySizes = true;
  }
  enum class Aspect { Stretch, NotLarger, NotSmaller };
  auto aspect =
      node.choice<Aspect>("keep_aspect_ratio_policy", {{"stretch", Aspect::Stretch},
                                                       {"not_larger", Aspect::NotLarger},
                                                       {"not_smaller", Aspect::NotSmaller}});
  if (aspect == Aspect::Stretch)
    return;
  if (!llvm::all_of(stretches,
                    [](const Stretch &s) { return s.size.isFixed() && s.extent.isFixed(); })) {
    GraphBuilder &g = node.g;
    auto scaleOf = [&](const Stretch &s) {
      return Expr(g, g.extent(s.size)).cast(DType::F64) / s.extent;
    };
    Expr scale = scaleOf(stretches.front());
    for (const Stretch &other : stretches)
      scale = scale.like(g.combine(aspect == Aspect::NotLarger ? Reduction::Min : Reduction::Max,
                                   scale, scaleOf(other)));
    for (Stretch &stretch : stretches) {
      stretch.scaleFromData = scale;
      stretch.size =
          g.measure((scale * stretch.extent + 0.5).cast(DType::I64), maxElements, stretch.extent);
    }
    return;
  }
  auto [least, most] = std::ranges::minmax(stretches, {}, &Stretch::scale);
  const Stretch &common = aspect == Aspect::NotLarger ? least : most;
  for (Stretch &stretch : stretches) {
    stretch.isBySizes = false;
    stretch.numerator = common.size.fixed();
    stretch.denominator = common.extent.fixed();
    stretch.size = toSize(common.scale() * stretch.extent.fixed() + 0.5);
  }
}

Interpolation readInterpolation(Node &node) {
  return node.choice<Interpolation>("mode", {{"nearest", Interpolation::Nearest},
                                             {"linear", Interpolation::Linear},
                                             {"cubic", Interpolation::Cubic},
                                             {"bilinear", Interpolation::Linear}});
}

Value upsample(Node &node) {
  std::vector<Stretch> stretches = stretchesOf(node);
  if (node.opset < 9)
    setScales(node, stretches, node.reals("scales"));
  else
    setScales(node, stretches, 1);
  return apply(node, stretches, {.filter = {readInterpolation(node)}});
}

Method readMethod(Node &node) {
  return {
      {readInterpolation(node), node.real("cubic_coeff_a", -0.75), node.flag("exclude_outside")},
      node.choice<Coordinates>("coordinate_transformation_mode",
                               {{"half_pixel", Coordinates::HalfPixel},
                                {"half_pixel_symmetric", Coordinates::HalfPixelSymmetric},
                                {"pytorch_half_pixel", Coordinates::PyTorchHalfPixel},
                                {"align_corners", Coordinates::AlignCorners},
                                {"asymmetric", Coordinates::Asymmetric},
                                {"tf_half_pixel_for_nn", Coordinates::HalfPixelForNearest},
                                {"tf_crop_and_resize", Coordinates::CropAndResize}}),
      node.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::HalfDown},
                                             {"round_prefer_ceil", Rounding::HalfUp},
                                             {"floor", Rounding::Floor},
                                             {"ceil", Rounding::Ceil}}),
      node.flag("antialias")};
}

Value cropAndResize(Node &node, std::vector<Stretch> stretches, const Method &method) {
  GraphBuilder &g = node.g;
  std::vector<double> region = node.knownReals(1, "the region of interest");
  requireLength("roi", region.size(), 2 * stretches.size());
  for (auto [i, stretch] : llvm::enumerate(stretches)) {
    stretch.start = region[i];
    stretch.end = region[stretches.size() + i];
  }
  Value y = apply(node, stretches, method);
  Value fill = g.scalar(y, node.real("extrapolation_value", 0));
  for (const Stretch &stretch : stretches) {
    if (std::min(stretch.start, stretch.end) >= 0 && std::max(stretch.start, stretch.end) <= 1)
      continue;
    Expr source = sourceOf(stretch, method, Expr(g, g.iota(stretch.size)).cast(DType::F64));
    Value mask = (source < 0) | (source > stretch.extent - 1);
    y = g.where(g.alongDim(mask, stretch.dim, rankOf(y)), fill, y);
  }
  return y;
}

Value resize(Node &node) {
  // An empty tensor stands for an input that is left out.
  auto isGiven = [&](size_t i) { return node.has(i) && !isEmpty(node.stored(i)); };
  bool byScales = isGiven(2), bySizes = isGiven(3);
  require(byScales != bySizes, "exactly one of 'scales' and 'sizes' must be given");
  std::vector<Stretch> stretches = stretchesOf(node);
  node.ignore("keep_aspect_ratio_policy");
  if (byScales)
    setScales(node, stretches, 2);
  else
    setSizes(node, stretches, node.sizes(3, "the size"));

  Method method = readMethod(node);
  if (method.coordinates == Coordinates::CropAndResize)
    return cropAndResize(node, stretches, method);
  node.operand(1);
  node.ignore("extrapolation_value");
  return apply(node, stretches, method);
}

Value gridSample(Node &node) {
  using compose::GridPadding;
  auto kind = node.choice<Interpolation>("mode", {{"linear", Interpolation::Linear},
                                                  {"nearest", Interpolation::Nearest},
                                                  {"cubic", Interpolation::Cubic},
                                                  {"bilinear", Interpolation::Linear},
                                                  {"bicubic", Interpolation::Cubic}});
  auto padding =
      node.choice<GridPadding>("padding_mode", {{"zeros", GridPadding::Zeros},
                                                {"border", GridPadding::Border},
                                                {"reflection", GridPadding::Reflection}});
  Expr x = node.floatExpr(0);
  return compose::gridSample(node.g, x, node.floatExpr(1).cast(x.dtype()), kind, padding,
                             node.flag("align_corners"));
}

Value affineGrid(Node &node) {
  Shape size = node.knownInts(1, "the size");
  checkShape(size);
  return compose::affineGrid(node.g, node.floatExpr(0), size, node.flag("align_corners"));
}

} // namespace

void addResamplingOps(OpTable &ops) {
  ops.add("Upsample", upsample);
  ops.add("Resize", 10, upsample);
  ops.add("Resize", 11, resize);
  ops.add("GridSample", gridSample);
  ops.add("AffineGrid", affineGrid);
}

} // namespace tcc::onnx
