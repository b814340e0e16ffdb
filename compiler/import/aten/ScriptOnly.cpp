#include "compiler/import/aten/Families.h"
#include "compiler/import/aten/ScriptFamilies.h"
#include "compiler/import/compose/Resize.h"

namespace tcc::aten {
namespace {

/// The scale factors, of which one may stand for all.
std::vector<double> scalesOf(const Call &c, int64_t count) {
  if (!c["scale_factor"].isList())
    return std::vector(count, c.real("scale_factor"));
  std::vector<double> scales;
  for (const Object &scale : c["scale_factor"].asList())
    scales.push_back(scale.asReal());
  require(scales.size() == count, "there must be one scale factor for each spatial dimension");
  return scales;
}

/// `F.interpolate`, which was a single op until PyTorch 1.6.
Object interpolate(const Call &c, const std::string &mode, bool alignCorners) {
  int64_t count = c.self().rank() - 2;
  require(count >= 1 && count <= 3, "the input must have 3, 4 or 5 dimensions");
  require(c.has("size") != c.has("scale_factor"), "give either a size or a scale factor");
  Object size, scales;
  if (c.has("size")) {
    size = objectOf(c.g, c.sizes("size", count));
  } else if (std::vector<double> factors = scalesOf(c, count); c.has("recompute_scale_factor") &&
                                                               !c.flag("recompute_scale_factor") &&
                                                               mode != "area") {
    scales = Object::List(factors.begin(), factors.end());
  } else {
    Sizes extents;
    for (auto [extent, factor] : llvm::zip(c.self().sizes().dropFront(2), factors)) {
      require(factor > 0, "a scale factor is out of range");
      extents.push_back(compose::scaledExtent(c.g, extent, factor, DType::F64));
    }
    size = objectOf(c.g, extents);
  }

  std::string suffix = std::to_string(count) + "d";
  if (mode == "area")
    return c.invoke("adaptive_avg_pool" + suffix, {c.self(), size});
  if (mode == "nearest")
    return c.invoke("upsample_nearest" + suffix, {c.self(), size, scales});
  return c.invoke("upsample_" + mode + suffix, {c.self(), size, alignCorners, scales});
}

/// relu(convolution + alpha * z), which `optimize_for_inference` writes for a GPU.
Object fusedConvolution(const Call &c) {
  Object sum = c.invoke("conv2d", {c["self"], c["weight"], c["bias"], c["stride"], c["padding"],
                                   c["dilation"], c["groups"]});
  if (c.has("z"))
    sum = c.invoke("add", {sum, c["z"], c.has("alpha") ? c["alpha"] : Object(1)});
  return c.invoke("relu", {sum});
}

} // namespace

void addScriptOnlyOps(Table &table) {
  table.startFamily("Only in TorchScript", ResultOrder::LikeImage);
  table.add(
      "__interpolate|__upsample(input, size=None, scale_factor=None, mode='nearest', "
      "align_corners=None, recompute_scale_factor=None)",
      [](const Call &c) { return interpolate(c, c.string("mode"), c.flag("align_corners")); });
  table.add("__upsample_nearest(input, size=None, scale_factor=None)",
            [](const Call &c) { return interpolate(c, "nearest", false); });
  table.add("__upsample_bilinear(input, size=None, scale_factor=None)",
            [](const Call &c) { return interpolate(c, "bilinear", true); });

  table.add("cudnn_convolution_relu(self, weight, bias, stride, padding, dilation, groups)",
            fusedConvolution);
  table.add("cudnn_convolution_add_relu(self, weight, z, alpha, bias, stride, padding, dilation, "
            "groups)",
            fusedConvolution);
  table.add("_add_relu(self, other, alpha=1)", [](const Call &c) {
    return c.invoke("relu", {c.invoke("add", {c["self"], c["other"], c["alpha"]})});
  });
  table.add("to_mkldnn|to_dense(self, dtype=None)",
            [](const Call &c) { return c.result(c.value("self"), c.dtypeOr(c.self().dtype())); });
}

} // namespace tcc::aten
