#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Windows.h"

namespace tcc::aten {
namespace {

void setNamedPadding(const Call &c, Dims kernel, compose::Windows &windows) {
  windows.padLow = windows.padHigh = Shape(kernel.size(), 0);
  if (c.string("padding") == "valid")
    return;
  require(c.string("padding") == "same", "the padding must be 'same', 'valid' or numbers");
  for (auto [axis, taps] : llvm::enumerate(kernel)) {
    require(windows.stride[axis] == 1, "padding 'same' needs a stride of one");
    int64_t total = std::clamp<int64_t>(windows.dilation[axis], 1, INT32_MAX) *
                    std::min<int64_t>(taps - 1, INT32_MAX);
    windows.padLow[axis] = total / 2;
    windows.padHigh[axis] = total - total / 2;
  }
}

Value convolve(const Call &c, bool transposed) {
  DType dtype = c.promoted({"self", "weight"});
  Value weight = c.valueAs("weight", dtype), bias = c.valueAs("bias", dtype);
  int64_t count = rankOf(weight) - 2;
  require(count >= 1, "a weight of shape " + sizesOf(weight).format() + " has no kernel");

  compose::Windows windows;
  windows.stride = c.ints("stride", count);
  windows.dilation = c.ints("dilation", count);
  if (c["padding"].isString())
    setNamedPadding(c, shapeOf(weight).drop_front(2), windows);
  else
    windows.padLow = windows.padHigh = c.ints("padding", count);
  require(llvm::all_of(windows.padLow, [](int64_t amount) { return amount >= 0; }),
          "the padding cannot be negative");
  if (transposed) {
    for (auto [axis, extra] : llvm::enumerate(c.ints("output_padding", count))) {
      require(extra >= 0 && extra < std::max(windows.stride[axis], windows.dilation[axis]),
              "the output padding must be smaller than the stride or the dilation");
      windows.padHigh[axis] -= extra;
    }
  }
  auto build = transposed ? compose::transposedConvolution : compose::convolution;
  return withBatch(c.g, c.valueAs("self", dtype), count, [&](Value x) {
    return build(c.g, x, weight, bias, windows, c.integer("groups"));
  });
}

} // namespace

Value withBatch(GraphBuilder &g, Value x, int64_t spatialRank,
                llvm::function_ref<Value(Value)> build) {
  if (rankOf(x) == spatialRank + 2)
    return build(x);
  require(rankOf(x) == spatialRank + 1, "the input has the shape " + sizesOf(x).format() +
                                            ", but needs channels and " + llvm::Twine(spatialRank) +
                                            " spatial dimensions, with or without a batch");
  return g.squeeze(build(g.unsqueeze(x, 0)), {0});
}

void addConvolutionOps(Table &table) {
  table.startFamily("Convolutions", ResultOrder::LikeImage);
  table.add("conv1d|conv2d|conv3d|_convolution_mode(self, weight, bias=None, stride=1, padding=0, "
            "dilation=1, groups=1)",
            [](const Call &c) { return convolve(c, /*transposed=*/false); });
  table.add("conv_transpose1d|conv_transpose2d|conv_transpose3d(self, weight, bias=None, stride=1, "
            "padding=0, output_padding=0, groups=1, dilation=1)",
            [](const Call &c) { return convolve(c, /*transposed=*/true); });
  table.add("convolution|_convolution(self, weight, bias, stride, padding, dilation, transposed, "
            "output_padding, groups, benchmark=False, deterministic=False, cudnn_enabled=False, "
            "allow_tf32=False)",
            [](const Call &c) { return convolve(c, c.flag("transposed")); });
}

} // namespace tcc::aten
