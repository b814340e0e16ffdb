#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Scatter.h"
#include "compiler/import/compose/Windows.h"

namespace tcc::aten {
namespace {

compose::Windows windowsOf(const Call &c, int64_t count) {
  compose::Windows windows;
  windows.kernel = c.ints("kernel_size", count);
  windows.stride = c.ints("stride").empty() ? windows.kernel : c.ints("stride", count);
  windows.dilation = c.has("dilation") ? c.ints("dilation", count) : Shape(count, 1);
  windows.padLow = windows.padHigh = c.ints("padding", count);
  windows.ceilMode = c.flag("ceil_mode");
  for (auto [padding, kernel] : llvm::zip(windows.padLow, windows.kernel))
    require(padding >= 0 && padding <= kernel / 2,
            "the padding is " + llvm::Twine(padding) +
                ", but must be between zero and half of the kernel size, " + llvm::Twine(kernel));
  return windows;
}

template <typename Build, typename Parameters>
Value pool(const Call &c, int64_t count, Build build, const Parameters &parameters) {
  return withBatch(c.g, c.value("self"), count, [&](Value x) { return build(c.g, x, parameters); });
}

Value averagePool(const Call &c, int64_t count) {
  compose::Windows windows = windowsOf(c, count);
  if (c.has("divisor_override"))
    return Expr(c.g, pool(c, count, compose::sumPool, windows)) / c.integer("divisor_override");
  return withBatch(c.g, c.value("self"), count, [&](Value x) {
    return compose::averagePool(c.g, x, windows, c.flag("count_include_pad"));
  });
}

Value unpool(const Call &c, int64_t count) {
  Sizes size = c.sizes("output_size", count);
  checkShape(size);
  return withBatch(c.g, c.value("self"), count, [&](Value x) {
    Sizes shape = sizesOf(x).takeFront(2), flat = shape.followedBy(sizesOf(x).dropFront(2).count());
    Value places = compose::checkedIndices(c.g, c.g.reshape(c.value("indices"), flat), size.count(),
                                           /*fromEnd=*/false);
    Value zeros = c.g.full(shape.followedBy(size.count()), dtypeOf(x), 0);
    shape.append(size);
    return c.g.reshape(compose::scatterElements(c.g, zeros, 2, places, c.g.reshape(x, flat)),
                       shape);
  });
}

void addPoolsOfRank(Table &table, int64_t count) {
  std::string pools = "_pool" + std::to_string(count) + "d";
  std::string window = "(self, kernel_size, stride=[], padding=0, ";
  std::string maxWindow = window + "dilation=1, ceil_mode=False)";
  table.add("max" + pools + maxWindow,
            [=](const Call &c) { return pool(c, count, compose::maxPool, windowsOf(c, count)); });
  table.add("max" + pools + "_with_indices" + maxWindow, [=](const Call &c) {
    compose::Windows windows = windowsOf(c, count);
    return Object::List{pool(c, count, compose::maxPool, windows),
                        pool(c, count, compose::maxPoolIndices, windows)};
  });
  table.add("avg" + pools + window +
                "ceil_mode=False, count_include_pad=True, divisor_override=None)",
            [=](const Call &c) { return averagePool(c, count); });

  std::string adaptive = "adaptive_avg" + pools;
  table.add(adaptive + (count > 1 ? "|_" + adaptive : "") + "(self, output_size)",
            [=](const Call &c) {
              return pool(c, count, compose::adaptiveAveragePool, c.sizes("output_size", count));
            });
  table.add("adaptive_max" + pools + "(self, output_size)", [=](const Call &c) {
    Sizes size = c.sizes("output_size", count);
    return Object::List{pool(c, count, compose::adaptiveMaxPool, size),
                        pool(c, count, compose::adaptiveMaxPoolIndices, size)};
  });
}

} // namespace

void addPoolOps(Table &table) {
  table.startFamily("Pools", ResultOrder::LikeImage);
  for (int64_t count : {1, 2, 3})
    addPoolsOfRank(table, count);
  table.add("max_unpool2d(self, indices, output_size)", [](const Call &c) { return unpool(c, 2); });
  table.add("max_unpool3d(self, indices, output_size, stride, padding)",
            [](const Call &c) { return unpool(c, 3); });
}

} // namespace tcc::aten
