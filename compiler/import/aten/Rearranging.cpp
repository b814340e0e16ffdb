#include "compiler/import/aten/Families.h"
#include "compiler/import/compose/Indexing.h"
#include "compiler/import/compose/Selection.h"
#include "compiler/import/compose/Windows.h"
#include "runtime/support/Text.h"

using llvm::StringRef;
using llvm::Twine;

namespace tcc::aten {
namespace {

Tensor join(const Call &c, std::vector<Tensor> tensors, int64_t dim) {
  DType dtype = tensors.front().dtype();
  for (const Tensor &tensor : tensors)
    dtype = promoteTypes(dtype, tensor.dtype());
  llvm::SmallVector<Value> parts;
  for (const Tensor &tensor : tensors)
    // An empty vector joins tensors of any rank.
    if (tensor.sizes() != Sizes(0))
      parts.push_back(toValue(c.g, tensor, dtype));
  if (parts.empty())
    return c.result(tensors.front().read(), dtype);
  require(rankOf(parts.front()) > 0, "scalars cannot be joined; stack them");
  return c.result(c.g.concat(parts, wrapDim(dim, rankOf(parts.front()))), dtype);
}

Tensor stack(const Call &c) {
  std::vector<Tensor> tensors = c.tensors("tensors");
  for (Tensor &tensor : tensors)
    tensor = c.invoke("unsqueeze", {tensor, c["dim"]}).asTensor();
  return join(c, tensors, c.integer("dim"));
}

Tensor joinWithRank(const Call &c, int64_t rank, int64_t dim) {
  std::vector<Tensor> tensors = c.tensors("tensors");
  for (Tensor &tensor : tensors)
    tensor = withRankAtLeast(tensor, rank);
  return join(c, tensors, std::min(dim, tensors.front().rank() - 1));
}

Value pad(const Call &c, const Sizes &amounts, StringRef mode) {
  Value x = c.value("self");
  int64_t rank = rankOf(x);
  require(amounts.size() % 2 == 0 && amounts.size() <= 2 * rank,
          "the padding must be a pair of amounts for each of the last dimensions");
  Sizes low = Sizes::repeat(rank, 0), high = low;
  for (size_t pair = 0; pair < amounts.size() / 2; ++pair) {
    low[rank - 1 - pair] = amounts[2 * pair];
    high[rank - 1 - pair] = amounts[2 * pair + 1];
  }
  if (mode == "constant")
    return c.g.pad(x, c.has("value") ? c.valueAs("value", dtypeOf(x)) : c.g.scalar(x, 0), low,
                   high);
  if (mode == "reflect")
    return compose::padFromSelf(c.g, x, compose::PadMode::Reflect, low, high);
  if (mode == "replicate")
    return compose::padFromSelf(c.g, x, compose::PadMode::Replicate, low, high);
  require(mode == "circular", "there is no padding mode " + quote(mode));
  // Unlike the other modes, this one crops first and repeats what is left.
  for (int64_t dim = 0; dim < rank; ++dim) {
    x = compose::pythonSlice(c.g, x, dim, larger(-low[dim], 0),
                             decideAtMost(0, high[dim]) ? INT64_MAX : high[dim]);
    low[dim] = larger(low[dim], 0);
    high[dim] = larger(high[dim], 0);
  }
  return compose::padFromSelf(c.g, x, compose::PadMode::Circular, low, high);
}

Value flip(const Call &c, Dims dims) {
  Value x = c.value("self");
  for (int64_t dim : wrapDims(dims, rankOf(x)))
    x = c.g.flip(x, dim);
  return x;
}

Value rotate(const Call &c) {
  Shape plane = c["dims"].isNone() ? Shape{0, 1} : c.ints("dims", 2);
  int64_t turns = c.integer("k") & 3, rank = c.self().rank();
  if (turns % 2 == 0)
    return flip(c, turns == 0 ? Shape() : plane);
  return c.g.swapDims(flip(c, plane[turns == 1]), wrapDim(plane[0], rank), wrapDim(plane[1], rank));
}

Value roll(const Call &c) {
  Value x = c.value("self");
  Shape dims = c.ints("dims");
  if (dims.empty()) {
    x = c.g.reshape(x, sizesOf(x).count());
    dims = {0};
  }
  for (auto [axis, shift] : llvm::zip(dims, c.sizes("shifts", dims.size()))) {
    int64_t dim = wrapDim(axis, rankOf(x));
    Extent extent = rankOf(x) == 0 ? 0 : extentOf(x, dim);
    Extent moved = extent == 0 ? 0 : smaller(larger(floorMod(shift, extent), 0), extent);
    if (moved != 0)
      x = c.g.concat(
          {c.g.slice(x, dim, extent - moved, moved), c.g.slice(x, dim, 0, extent - moved)}, dim);
  }
  return c.g.reshape(x, c.self().sizes());
}

Value repeat(const Call &c) {
  Sizes repeats = c.sizes(c.has("dims") ? "dims" : "repeats"), shape = c.self().sizes();
  size_t rank = std::max(repeats.size(), shape.size());
  repeats.insert(repeats.begin(), rank - repeats.size(), 1);
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return compose::tile(c.g, c.g.reshape(c.value("self"), shape), repeats);
}

Value repeatedPositions(const Call &c) {
  return compose::repeatedPositions(c.g, c.value("repeats"),
                                    c.has("output_size") ? std::optional(c.extent("output_size"))
                                                         : std::nullopt);
}

Value repeatInterleave(const Call &c) {
  Value x = c.value("self");
  if (!c.has("dim") || rankOf(x) == 0)
    x = c.g.reshape(x, sizesOf(x).count());
  int64_t dim = c.has("dim") ? c.dim() : 0;
  if (!c["repeats"].isTensor() || isOneElement(c.value("repeats")))
    return compose::repeatEach(c.g, x, dim, c.extent("repeats"));
  require(assumeEqual(extentOf(x, dim), c.tensor("repeats").sizes().count()),
          "there must be a count for each element");
  return c.g.take(x, dim, repeatedPositions(c));
}

/// Views the last dimensions as `parts`, permutes those, and merges them into `merged`.
Value shuffle(const Call &c, const Sizes &parts, Dims order, const Sizes &merged) {
  Sizes leading = c.self().sizes().dropBack(merged.size());
  Shape permutation = identityPermutation(leading.size());
  for (int64_t dim : order)
    permutation.push_back(leading.size() + dim);
  Value split = c.g.reshape(c.value("self"), leading.followedBy(parts));
  return c.g.reshape(c.g.transpose(split, permutation), leading.followedBy(merged));
}

int64_t shuffleFactor(const Call &c, StringRef name) {
  int64_t factor = c.integer(name);
  require(c.self().rank() >= 3, "the input needs channels and spatial dimensions");
  require(factor > 0 && factor <= 1 << 20, "the factor cannot be " + Twine(factor));
  return factor;
}

Value pixelShuffle(const Call &c) {
  int64_t r = shuffleFactor(c, "upscale_factor");
  Sizes in = c.self().sizes().takeBack(3);
  Extent channels = floorDiv(in[0], r * r);
  return shuffle(c, {channels, r, r, in[1], in[2]}, {0, 3, 1, 4, 2},
                 {channels, in[1] * r, in[2] * r});
}

Value pixelUnshuffle(const Call &c) {
  int64_t r = shuffleFactor(c, "downscale_factor");
  Sizes in = c.self().sizes().takeBack(3);
  Extent rows = floorDiv(in[1], r), columns = floorDiv(in[2], r);
  return shuffle(c, {in[0], rows, r, columns, r}, {0, 2, 4, 1, 3}, {in[0] * r * r, rows, columns});
}

Value channelShuffle(const Call &c) {
  int64_t groups = shuffleFactor(c, "groups");
  Sizes merged = c.self().sizes().dropFront(), parts = merged.with(0, floorDiv(merged[0], groups));
  parts.insert(parts.begin(), groups);
  Shape order = identityPermutation(parts.size());
  std::swap(order[0], order[1]);
  return shuffle(c, parts, order, merged);
}

/// The windows of `im2col` and `col2im` over an image of the given size.
struct Patches {
  Shape kernel, dilation, padding, stride;
  Sizes counts;

  Patches(const Call &c, const Sizes &image)
      : kernel(c.ints("kernel_size", 2)), dilation(c.ints("dilation", 2)),
        padding(c.ints("padding", 2)), stride(c.ints("stride", 2)) {
    for (int64_t axis : {0, 1}) {
      require(std::min({kernel[axis], dilation[axis], stride[axis], image[axis].typical()}) > 0 &&
                  padding[axis] >= 0 &&
                  std::max({kernel[axis], dilation[axis], stride[axis], padding[axis],
                            image[axis].typical()}) <= 1 << 24,
              "a kernel size, dilation, stride or padding is out of range");
      Extent room = image[axis] + 2 * padding[axis] - dilation[axis] * (kernel[axis] - 1);
      require(assumeAtMost(1, room), "the kernel is larger than the padded image");
      counts.push_back(ceilDiv(room, stride[axis]));
    }
  }
};

Value imageToColumns(const Call &c) {
  GraphBuilder &g = c.g;
  return withBatch(g, c.value("self"), 2, [&](Value x) {
    Sizes in = sizesOf(x);
    Patches p(c, in.takeBack(2));
    Shape margins = {0, 0, p.padding[0], p.padding[1]};
    auto positions = [&](int64_t axis) -> Value {
      return Expr(g, g.iota(p.kernel[axis], axis, 4)) * p.dilation[axis] +
             Expr(g, g.iota(p.counts[axis], axis + 2, 4)) * p.stride[axis];
    };
    Value patches = g.gather(g.pad(x, g.scalar(x, 0), margins, margins),
                             {positions(0), positions(1)}, {0, 1, -1, -1},
                             {in[0], in[1], p.kernel[0], p.kernel[1], p.counts[0], p.counts[1]});
    return g.reshape(patches, {in[0], in[1] * product(p.kernel), p.counts.count()});
  });
}

/// Summing overlapping patches is a transposed convolution that puts each tap in its place.
Value columnsToImage(const Call &c) {
  GraphBuilder &g = c.g;
  return withBatch(g, c.value("self"), 1, [&](Value x) {
    Sizes size = c.sizes("output_size", 2);
    Patches p(c, size);
    int64_t taps = product(p.kernel);
    Extent samples = extentOf(x, 0), channels = floorDiv(extentOf(x, 1), taps);
    Expr identity = Expr(g, g.iota(taps, 0, 2)).equals(g.iota(taps, 1, 2)).cast(dtypeOf(x));
    compose::Windows windows{p.kernel, p.stride, p.dilation, p.padding, {}};
    for (int64_t axis : {0, 1})
      windows.padHigh.push_back(((p.counts[axis] - 1) * p.stride[axis] +
                                 p.dilation[axis] * (p.kernel[axis] - 1) + 1 - p.padding[axis] -
                                 size[axis])
                                    .fixed());
    Value image = compose::transposedConvolution(
        g, g.reshape(x, {samples * channels, taps, p.counts[0], p.counts[1]}),
        g.reshape(identity, {taps, 1, p.kernel[0], p.kernel[1]}), {}, windows, 1);
    return g.reshape(image, {samples, channels, size[0], size[1]});
  });
}

Object embedDiagonal(const Call &c) {
  Value x = c.value("self");
  require(rankOf(x) > 0, "a scalar is no diagonal");
  int64_t offset = std::clamp(c.integer("offset"), -maxElements, maxElements);
  int64_t last = rankOf(x) - 1;
  Extent side = extentOf(x, last) + std::abs(offset);
  Shape low(rankOf(x), 0), high = low;
  (offset > 0 ? low : high)[last] = std::abs(offset);
  Value row = c.g.unsqueeze(c.g.pad(x, c.g.scalar(x, 0), low, high), last);
  Expr onDiagonal = (Expr(c.g, c.g.iota(side, 1, 2)) - c.g.iota(side, 0, 2)).equals(offset);
  Tensor matrices = c.result(onDiagonal.select(row, 0), c.self().dtype());
  return c.invoke("movedim", {matrices, Object::List{-2, -1}, Object::List{c["dim1"], c["dim2"]}});
}

} // namespace

void addRearrangingOps(Table &table) {
  table.startFamily("Joining, padding and rearranging", ResultOrder::LikeImage);
  table.add("cat|concat|concatenate(tensors, dim=0)",
            [](const Call &c) { return join(c, c.tensors("tensors"), c.integer("dim")); });
  table.add("pad(self, pad, mode='constant', value=None)",
            [](const Call &c) { return pad(c, c.sizes("pad"), c.string("mode")); });
  table.add("constant_pad_nd(self, pad, value=0)",
            [](const Call &c) { return pad(c, c.sizes("pad"), "constant"); });
  for (int64_t count : {1, 2, 3}) {
    std::string rest = "_pad" + std::to_string(count) + "d(self, padding)";
    table.add("reflection" + rest,
              [=](const Call &c) { return pad(c, c.sizes("padding", 2 * count), "reflect"); });
    table.add("replication" + rest,
              [=](const Call &c) { return pad(c, c.sizes("padding", 2 * count), "replicate"); });
  }
  table.add("flip(self, dims)", [](const Call &c) { return flip(c, c.ints("dims")); });
  table.add("flipud(self)", [](const Call &c) { return flip(c, {0}); });
  table.add("fliplr(self)", [](const Call &c) { return flip(c, {1}); });
  table.add("roll(self, shifts, dims=[])", roll);
  table.add("pixel_shuffle(self, upscale_factor)", pixelShuffle);
  table.add("pixel_unshuffle(self, downscale_factor)", pixelUnshuffle);
  table.add("channel_shuffle|native_channel_shuffle(self, groups)", channelShuffle);

  table.startFamily("Joining, padding and rearranging");
  table.add("stack(tensors, dim=0)", stack);
  table.add("hstack(tensors)", [](const Call &c) { return joinWithRank(c, 1, 1); });
  table.add("vstack|row_stack(tensors)", [](const Call &c) { return joinWithRank(c, 2, 0); });
  table.add("dstack(tensors)", [](const Call &c) { return joinWithRank(c, 3, 2); });
  table.add("rot90(self, k=1, dims=None)", rotate);
  table.add("repeat(self, repeats)", repeat);
  table.add("tile(self, dims)", repeat);
  table.add("repeat_interleave(self, repeats, dim=None, output_size=None)", repeatInterleave);
  table.add("repeat_interleave(repeats, *, output_size=None)",
            [](const Call &c) { return c.result(repeatedPositions(c), c.self().dtype()); });
  table.add("im2col(self, kernel_size, dilation, padding, stride)", imageToColumns);
  table.add("col2im(self, output_size, kernel_size, dilation, padding, stride)", columnsToImage);
  table.add("triu(self, diagonal=0)", [](const Call &c) {
    return compose::triangle(c.g, c.value("self"), /*upper=*/true, c.extent("diagonal"));
  });
  table.add("tril(self, diagonal=0)", [](const Call &c) {
    return compose::triangle(c.g, c.value("self"), /*upper=*/false, c.extent("diagonal"));
  });
  table.add("fill_diagonal(self, fill_value, wrap=False)", [](const Call &c) {
    require(c.self().rank() == 2 && !c.flag("wrap"), "only a matrix, without wrap, is supported");
    Tensor copy = c.invoke("clone", {c["self"]}).asTensor();
    c.invoke("fill_", {c.invoke("diagonal", {copy}), c["fill_value"]});
    return copy;
  });
  table.add("diag_embed(self, offset=0, dim1=-2, dim2=-1)", embedDiagonal);
  table.add("diag(self, diagonal=0)", [](const Call &c) {
    return c.invoke(c.self().rank() == 1 ? "diag_embed" : "diagonal_copy",
                    {c["self"], c["diagonal"]});
  });
}

} // namespace tcc::aten
