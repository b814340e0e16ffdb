#pragma once

#include "runtime/support/InputFile.h"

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

/// Compresses one piece of a raw deflate stream. Pieces are independent, so that threads can share
/// the work, and they join into one stream.
std::string deflatePiece(std::string_view raw, int level, bool last);

/// The header and the checksums that surround a raw deflate stream.
class Framing {
public:
  explicit Framing(Compression::Algorithm algorithm) : algorithm(algorithm) {}

  std::string header() const;
  void update(std::string_view raw);
  std::string trailer() const;

  /// Of the raw data, whatever the algorithm.
  uint32_t crc() const { return crc32; }

private:
  Compression::Algorithm algorithm;
  uint32_t crc32 = 0;
  uint32_t adler = 1;
  uint64_t size = 0;
};

/// Throws unless `stream` is sound and gives exactly `size` bytes.
void decompress(Compression::Algorithm algorithm, const InputFile &stream, char *out, size_t size);

/// Up to `size` bytes from the start of a gzip stream, of which `head` may be only a part.
std::string gunzipStart(std::string_view head, size_t size);

} // namespace tcc
