#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tcc {

struct Compression {
  /// The numbers are those of `tcc_compression` in the C API.
  enum class Algorithm : int32_t { None, Gzip, Zlib, Deflate };

  static constexpr int defaultLevel = 6;
  static constexpr int maxLevel = 9;

  Algorithm algorithm = Algorithm::None;
  int level = defaultLevel;

  bool enabled() const { return algorithm != Algorithm::None; }

  /// Reads "gzip", "zlib:9", "deflate:1" or "none". Throws Error.
  static Compression parse(std::string_view text);
};

/// `raw` as one whole stream.
std::string compress(std::string_view raw, Compression compression);

/// Throws unless `stream` is sound and gives exactly `size` bytes.
void decompress(Compression::Algorithm algorithm, std::string_view stream, char *out, size_t size);

} // namespace tcc
