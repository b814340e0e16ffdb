#include "runtime/storage/Cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#endif

// The conversions of one element have no branches, so that the compiler vectorizes their loops.

namespace tcc {
namespace {

/// A byte from a file may hold any value, which a C++ bool may not.
enum class Bool : uint8_t {};

/// Truncates as x86-64 does: NaN and whatever is out of range give the lowest integer.
template <typename Int, typename Real>
Int truncate(Real value) {
  constexpr auto lowest = static_cast<Real>(std::numeric_limits<Int>::min());
  return static_cast<Int>(std::abs(value) < -lowest ? value : lowest);
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (std::is_same_v<To, Bool>)
    return static_cast<Bool>(value != From{});
  else if constexpr (std::is_same_v<From, Bool>)
    return static_cast<To>(value != From{});
  else if constexpr (std::is_integral_v<From> || std::is_floating_point_v<To>)
    return static_cast<To>(value);
  else if constexpr (std::is_same_v<To, int64_t> || std::is_same_v<To, uint8_t>)
    return static_cast<To>(truncate<int64_t>(value));
  else
    return static_cast<To>(truncate<int32_t>(value));
}

float widenBFloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

uint16_t narrowToBFloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  const uint32_t nearestEven = (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
  return std::isnan(value) ? 0x7fc0 : nearestEven;
}

float widenHalf(uint16_t bits) {
  // In a float's fields the exponent is 112 too small, for subnormal numbers as well.
  const uint32_t magnitude = (bits & 0x7fffu) << 13;
  const auto finite = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) * 0x1p112f);
  const uint32_t widened = (bits & 0x7c00) == 0x7c00 ? magnitude | 0x7f800000 : finite;
  return std::bit_cast<float>((bits & 0x8000u) << 16 | widened);
}

uint16_t narrowToHalf(float value) {
  const float magnitude = std::abs(value);
  const auto bits = std::bit_cast<uint32_t>(magnitude);
  const uint32_t normal = (bits - (112u << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // Next to 0.5 floats are 2^-24 apart, as subnormal halves are, so the addition rounds.
  const uint32_t subnormal = std::bit_cast<uint32_t>(magnitude + 0.5f) & 0x7ff;
  const uint32_t finite = magnitude < 0x1p-14f ? subnormal : std::min(normal, 0x7c00u);
  return (std::bit_cast<uint32_t>(value) >> 16 & 0x8000) | (std::isnan(value) ? 0x7e00 : finite);
}

#ifdef __x86_64__
bool hasF16c() {
  static const bool present = [] {
    unsigned a = 0, b = 0, c = 0, d = 0;
    return __builtin_cpu_supports("avx") && __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
  }();
  return present;
}

/// These convert whole vectors, and return how many elements that was.
__attribute__((target("f16c"))) int64_t widenHalfVectors(const uint16_t *in, float *out,
                                                         int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8)
    _mm256_storeu_ps(out + i,
                     _mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i *>(in + i))));
  return i;
}

__attribute__((target("f16c"))) int64_t narrowHalfVectors(const float *in, uint16_t *out,
                                                          int64_t count) {
  int64_t i = 0;
  for (; i + 8 <= count; i += 8)
    _mm_storeu_si128(reinterpret_cast<__m128i *>(out + i),
                     _mm256_cvtps_ph(_mm256_loadu_ps(in + i), _MM_FROUND_TO_NEAREST_INT));
  return i;
}
#endif

void widen(DType from, const uint16_t *in, float *out, int64_t count) {
  int64_t i = 0;
  if (from == DType::BF16) {
    for (; i < count; ++i)
      out[i] = widenBFloat(in[i]);
    return;
  }
#ifdef __x86_64__
  if (hasF16c())
    i = widenHalfVectors(in, out, count);
#endif
  for (; i < count; ++i)
    out[i] = widenHalf(in[i]);
}

void narrow(const float *in, DType to, uint16_t *out, int64_t count) {
  int64_t i = 0;
  if (to == DType::BF16) {
    for (; i < count; ++i)
      out[i] = narrowToBFloat(in[i]);
    return;
  }
#ifdef __x86_64__
  if (hasF16c())
    i = narrowHalfVectors(in, out, count);
#endif
  for (; i < count; ++i)
    out[i] = narrowToHalf(in[i]);
}

bool isShortFloat(DType type) { return type == DType::F16 || type == DType::BF16; }

/// Calls `visit` with a value of the C++ type for `type`, which is not a 16-bit float.
template <typename Visit>
void withNativeType(DType type, const Visit &visit) {
  switch (type) {
  case DType::Bool:
    return visit(Bool{});
  case DType::U8:
    return visit(uint8_t{});
  case DType::I8:
    return visit(int8_t{});
  case DType::I16:
    return visit(int16_t{});
  case DType::I32:
    return visit(int32_t{});
  case DType::I64:
    return visit(int64_t{});
  case DType::F32:
    return visit(float{});
  default:
    return visit(double{});
  }
}

/// Truncates, and sets the last bit if any was lost, so that a later rounding is still correct.
float roundToOdd(double value) {
  const auto nearest = static_cast<float>(value);
  const uint32_t truncated =
      std::bit_cast<uint32_t>(nearest) - (std::abs(double{nearest}) > std::abs(value));
  return std::bit_cast<float>(truncated | (nearest != value));
}

/// On the way to a 16-bit float, PyTorch rounds a double once, but an integer twice.
void castThroughFloat(DType from, const char *in, DType to, char *out, int64_t count) {
  constexpr int64_t blockSize = 2048;
  std::array<float, blockSize> block;
  for (int64_t done = 0; done < count; done += blockSize) {
    const int64_t size = std::min(blockSize, count - done);
    const char *part = in + done * elementSize(from);
    if (const auto *doubles = reinterpret_cast<const double *>(part); from == DType::F64)
      std::transform(doubles, doubles + size, block.begin(),
                     [](double value) { return roundToOdd(value); });
    else
      castElements(from, part, DType::F32, block.data(), size);
    castElements(DType::F32, block.data(), to, out + done * elementSize(to), size);
  }
}

template <typename Word, typename Swap>
void swapEach(void *elements, int64_t count, const Swap &swap) {
  auto *words = static_cast<Word *>(elements);
  std::transform(words, words + count, words, swap);
}

} // namespace

void castElements(DType from, const void *in, DType to, void *out, int64_t count) {
  if (count == 0)
    return;
  if (from == to) {
    std::memmove(out, in, count * elementSize(from));
  } else if (isShortFloat(from) && to == DType::F32) {
    widen(from, static_cast<const uint16_t *>(in), static_cast<float *>(out), count);
  } else if (from == DType::F32 && isShortFloat(to)) {
    narrow(static_cast<const float *>(in), to, static_cast<uint16_t *>(out), count);
  } else if (isShortFloat(from) || isShortFloat(to)) {
    castThroughFloat(from, static_cast<const char *>(in), to, static_cast<char *>(out), count);
  } else {
    withNativeType(from, [=]<typename From>(From) {
      withNativeType(to, [=]<typename To>(To) {
        const auto *first = static_cast<const From *>(in);
        std::transform(first, first + count, static_cast<To *>(out),
                       [](From value) { return convert<To>(value); });
      });
    });
  }
}

void swapByteOrder(DType type, void *elements, int64_t count) {
  const int64_t size = elementSize(type);
  if (size == 2)
    swapEach<uint16_t>(elements, count, [](uint16_t word) { return __builtin_bswap16(word); });
  else if (size == 4)
    swapEach<uint32_t>(elements, count, [](uint32_t word) { return __builtin_bswap32(word); });
  else if (size == 8)
    swapEach<uint64_t>(elements, count, [](uint64_t word) { return __builtin_bswap64(word); });
}

} // namespace tcc
