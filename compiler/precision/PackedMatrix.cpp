#include "compiler/precision/PackedMatrix.h"

#include "compiler/precision/ScaleSearch.h"
#include "runtime/storage/Cast.h"

#include "llvm/Support/Parallel.h"

#include <atomic>
#include <bit>
#include <cmath>

namespace tcc {
namespace {

constexpr int64_t panelColumns = Packing::panelColumns;
constexpr float largestHalf = 65504;

HostTensor convert(const HostTensor &dense, DType dtype) {
  if (dense.dtype == dtype)
    return dense;
  HostTensor result = HostTensor::allocate(dtype, dense.shape());
  castElements(dense.dtype, dense.elements<char>(), dtype, result.elements<char>(), dense.count());
  return result;
}

class MatrixPacker {
public:
  MatrixPacker(const WeightMatrix &matrix, Encoding encoding, ChannelRounding rounding)
      : matrix(matrix), encoding(encoding), packing(Packing::of(encoding)),
        steps(packing.countSteps(matrix.channels())), padded(steps * packing.channelsPerStep()),
        length(packing.planeLength(matrix.filters(), matrix.channels())),
        factors(std::move(rounding.factors)), importance(std::move(rounding.importance)) {
    factors.resize(padded, 1);
    importance.resize(padded, importance.empty() ? 1 : 0);
    parts.push_back(HostTensor::allocate(packing.word, {packing.planes, length}));
    if (packing.isInteger())
      parts.push_back(HostTensor::allocate(matrix.blocks ? DType::F32 : DType::BF16, {1, length}));
    auto isUsual = [&](int64_t zero) { return zero == packing.middle(); };
    if (matrix.blocks && !llvm::all_of(matrix.blocks->zeroPoints.toIntegers(), isUsual))
      parts.push_back(HostTensor::allocate(DType::U8, {1, length}));
  }

  /// May run for several panels at once.
  bool packPanel(int64_t panel) const {
    int64_t first = panel * panelColumns, count = std::min(panelColumns, matrix.filters() - first);
    auto rowsOf = [&](const HostTensor &tensor) {
      return tensor.view(tensor.layout.sliced(0, first, count));
    };
    if (matrix.blocks) {
      packIntegers(panel, matrix.rows(first, padded), rowsOf(matrix.blocks->scales).contiguous(),
                   rowsOf(matrix.blocks->zeroPoints).contiguous());
      return true;
    }
    HostTensor floats = matrix.floatRows(first, padded);
    llvm::MutableArrayRef<float> all(floats.elements<float>(), floats.count());
    if (packing.isInteger()) {
      for (int64_t row = 0; row < count; ++row)
        for (auto [weight, factor] : llvm::zip(all.slice(row * padded, padded), factors))
          weight /= factor;
      if (!llvm::all_of(all, [](float x) { return std::isfinite(x); }))
        return false;
      roundFloats(panel, floats);
      return true;
    }
    if (encoding == Encoding::F16 &&
        llvm::any_of(all, [](float x) { return std::isfinite(x) && std::abs(x) > largestHalf; }))
      return false;
    packFloats(panel,
               convert(floats, encoding == Encoding::BF16Pairs ? DType::BF16 : packing.word));
    return true;
  }

  llvm::SmallVector<HostTensor, 3> parts;

private:
  int64_t placeOf(int64_t panel, int64_t step, int64_t column) const {
    return (panel * steps + step) * panelColumns + column;
  }

  void packFloats(int64_t panel, const HostTensor &rows) const {
    int64_t count = rows.shape()[0];
    HostTensor words{packing.word, Layout::rowMajor({count, steps, packing.planes}), rows.data};
    words.copyTo(
        parts[0].view({Shape(words.shape()), {1, panelColumns, length}, placeOf(panel, 0, 0)}));
  }

  void storeBlock(int64_t place, const uint8_t *values) const {
    auto mask = static_cast<uint32_t>(2 * packing.middle() - 1);
    for (int64_t plane = 0; plane < packing.planes; ++plane) {
      uint32_t word = 0;
      for (int64_t field = 0, bits = packing.bits(); field < packing.fields; ++field)
        word |= (values[plane + field * packing.planes] & mask) << (field * bits);
      parts[0].elements<uint32_t>()[plane * length + place] = word;
    }
  }

  void roundFloats(int64_t panel, const HostTensor &rows) const {
    std::array<uint8_t, InputBlock::channels> values;
    for (int64_t column = 0; column < rows.shape()[0]; ++column)
      for (int64_t step = 0; step < steps; ++step) {
        int64_t channel = step * InputBlock::channels, place = placeOf(panel, step, column);
        float scale = roundBlock(
            WeightBlock(rows.elements<float>() + column * padded + channel, values.size()),
            WeightBlock(&importance[channel], values.size()), packing.bits(), values);
        parts[1].elements<uint16_t>()[place] = std::bit_cast<uint32_t>(scale) >> 16;
        storeBlock(place, values.data());
      }
  }

  void packIntegers(int64_t panel, const HostTensor &rows, const HostTensor &scales,
                    const HostTensor &zeroPoints) const {
    for (int64_t column = 0; column < rows.shape()[0]; ++column)
      for (int64_t step = 0; step < steps; ++step) {
        int64_t channel = step * InputBlock::channels, place = placeOf(panel, step, column);
        int64_t block = column * scales.shape()[1] + channel / matrix.blocks->length;
        storeBlock(place, rows.elements<uint8_t>() + column * padded + channel);
        parts[1].elements<float>()[place] = scales.elements<float>()[block];
        if (parts.size() > 2)
          parts[2].elements<uint8_t>()[place] = zeroPoints.elements<uint8_t>()[block];
      }
  }

  const WeightMatrix &matrix;
  Encoding encoding;
  Packing packing;
  /// The steps and channels of a filter, with its padding, and the length of a plane.
  int64_t steps, padded, length;
  std::vector<float> factors, importance;
};

} // namespace

HostTensor WeightMatrix::rows(int64_t first, int64_t width) const {
  int64_t count = std::min(panelColumns, filters() - first);
  HostTensor result = HostTensor::allocate(values.dtype, {count, width});
  values.view(values.layout.sliced(0, first, count))
      .copyTo(result.view(result.layout.sliced(1, 0, channels())));
  return result;
}

HostTensor WeightMatrix::floatRows(int64_t first, int64_t width) const {
  return convert(rows(first, width), DType::F32);
}

std::string WeightMatrix::digest() const {
  return values.digest() + (blocks ? blocks->scales.digest() + blocks->zeroPoints.digest() : "");
}

std::optional<llvm::SmallVector<HostTensor, 3>>
packMatrix(const WeightMatrix &matrix, Encoding encoding, const ChannelRounding &rounding) {
  MatrixPacker packer(matrix, encoding, rounding);
  std::atomic<bool> fits = true;
  llvm::parallelFor(0, ceilDiv(matrix.filters(), panelColumns), [&](size_t panel) {
    if (!packer.packPanel(static_cast<int64_t>(panel)))
      fits = false;
  });
  return fits ? std::optional(packer.parts) : std::nullopt;
}

} // namespace tcc
