#include "compiler/codegen/PackedForms.h"

#include "compiler/lowering/WinogradPoints.h"

namespace tcc {
namespace {

/// From [outer, ..., column] to [outer, panel, ..., column of the panel].
HostTensor packPanels(const HostTensor &source, int64_t width) {
  int64_t last = source.shape().size() - 1, columns = source.shape()[last];
  Shape shape(source.shape());
  shape[last] = width;
  shape.insert(shape.begin() + 1, ceilDiv(columns, width));
  HostTensor packed = HostTensor::allocate(source.dtype, shape);
  for (int64_t panel = 0; panel < shape[1]; ++panel) {
    int64_t count = std::min(width, columns - panel * width);
    HostTensor part = source.view(source.layout.sliced(last, panel * width, count));
    Layout place = packed.layout.sliced(1, panel, 1).sliced(last + 1, 0, count);
    part.copyTo(packed.view(*place.reshaped(part.shape())));
  }
  return packed;
}

template <int Side>
void transformFilter(const float *taps, float *points, int64_t pointStride) {
  std::array<std::array<double, Side>, 3> rows;
  for (int64_t row = 0; row < 3; ++row)
    rows[row] =
        winograd::transformTaps<Side, double>(taps[3 * row], taps[3 * row + 1], taps[3 * row + 2]);
  for (int column = 0; column < Side; ++column) {
    auto values =
        winograd::transformTaps<Side, double>(rows[0][column], rows[1][column], rows[2][column]);
    for (int row = 0; row < Side; ++row)
      points[(row * Side + column) * pointStride] = static_cast<float>(values[row]);
  }
}

} // namespace

HostTensor packConvWeights(const HostTensor &weights, int64_t groups, int64_t width) {
  Dims shape = weights.shape();
  Layout grouped =
      *weights.layout.reshaped({groups, shape[0] / groups, shape[1], shape[2], shape[3]});
  return packPanels(weights.view(grouped.transposed({0, 3, 4, 2, 1})), width);
}

HostTensor packMatrix(const HostTensor &matrix, int64_t width) {
  Dims shape = matrix.shape().take_back(2);
  HostTensor packed =
      packPanels(matrix.view(*matrix.layout.reshaped({1, shape[0], shape[1]})), width);
  return packed.view(Layout::rowMajor(packed.shape().drop_front()));
}

HostTensor packWinogradWeights(const HostTensor &weights, int64_t size, int64_t filters,
                               int64_t width) {
  int64_t outputs = weights.shape()[0], inputs = weights.shape()[1];
  HostTensor packed =
      HostTensor::allocate(DType::F32, {ceilDiv(outputs, filters), (size + 2) * (size + 2),
                                        filters / width, inputs, width});
  Dims strides = packed.layout.strides;
  HostTensor dense = weights.contiguous();
  auto transform = size == 2 ? transformFilter<4> : transformFilter<6>;
  // Each point's panel is written in a small buffer first, as the real ones all share a cache set.
  HostTensor staged = HostTensor::allocate(DType::F32, {packed.shape()[1], width});
  for (int64_t first = 0; first < outputs; first += width) {
    int64_t count = std::min(width, outputs - first);
    float *panel = packed.elements<float>() + first / filters * strides[0] +
                   first % filters / width * strides[2];
    for (int64_t input = 0; input < inputs; ++input) {
      for (int64_t lane = 0; lane < count; ++lane)
        transform(dense.elements<float>() + ((first + lane) * inputs + input) * 9,
                  staged.elements<float>() + lane, width);
      for (int64_t point = 0; point < packed.shape()[1]; ++point)
        std::copy_n(staged.elements<float>() + point * width, count,
                    panel + point * strides[1] + input * width);
    }
  }
  return packed;
}

} // namespace tcc
