#include "runtime/io/Compression.h"

#include "runtime/support/Crc.h"
#include "runtime/support/Endian.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <array>

#define ZLIB_CONST
#include <zlib.h>

namespace tcc {

using Algorithm = Compression::Algorithm;

/// How zlib is told the framing.
static int windowBits(Algorithm algorithm) {
  return algorithm == Algorithm::Gzip   ? MAX_WBITS + 16
         : algorithm == Algorithm::Zlib ? MAX_WBITS
                                        : -MAX_WBITS;
}

Compression Compression::parse(std::string_view text) {
  constexpr std::array<std::string_view, 4> names = {"none", "gzip", "zlib", "deflate"};
  const size_t colon = text.find(':');
  const auto *name = std::ranges::find(names, text.substr(0, colon));
  if (name == names.end())
    throw Error("the compression " + quote(text.substr(0, colon)) +
                " is unknown; use gzip, zlib, deflate or none");
  Compression compression{static_cast<Algorithm>(name - names.begin())};
  if (colon == std::string_view::npos)
    return compression;
  const std::string_view level = text.substr(colon + 1);
  if (level.size() != 1 || level[0] < '0' || level[0] > '9')
    throw Error("the compression level must be 0 to 9, not " + quote(level));
  compression.level = level[0] - '0';
  return compression;
}

std::string deflatePiece(std::string_view raw, int level, bool last) {
  z_stream stream{};
  constexpr int memoryLevel = 8;
  if (deflateInit2(&stream, level, Z_DEFLATED, windowBits(Algorithm::Deflate), memoryLevel,
                   Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream *)> cleanup(&stream, deflateEnd);

  constexpr size_t roomForFlush = 16;
  std::string out(deflateBound(&stream, raw.size()) + roomForFlush, '\0');
  stream.next_in = reinterpret_cast<const Bytef *>(raw.data());
  stream.avail_in = raw.size();
  stream.next_out = reinterpret_cast<Bytef *>(out.data());
  stream.avail_out = out.size();
  // A flush ends the piece on a whole byte without ending the stream.
  if (deflate(&stream, last ? Z_FINISH : Z_SYNC_FLUSH) != (last ? Z_STREAM_END : Z_OK) ||
      stream.avail_out == 0)
    throw std::logic_error("zlib exceeded its own bound");
  out.resize(stream.total_out);
  return out;
}

std::string Framing::header() const {
  using namespace std::string_literals;
  if (algorithm == Algorithm::Gzip)
    return "\x1f\x8b\x08\0\0\0\0\0\0\xff"s;
  return algorithm == Algorithm::Zlib ? "\x78\x9c" : "";
}

void Framing::update(std::string_view raw) {
  size += raw.size();
  crc32 = updateCrc(crc32, raw);
  if (algorithm == Algorithm::Zlib && !raw.empty())
    adler = adler32_z(adler, reinterpret_cast<const Bytef *>(raw.data()), raw.size());
}

std::string Framing::trailer() const {
  std::string bytes;
  if (algorithm == Algorithm::Gzip) {
    appendLittle<uint32_t>(bytes, crc32);
    appendLittle<uint32_t>(bytes, size);
  } else if (algorithm == Algorithm::Zlib) {
    appendLittle<uint32_t>(bytes, __builtin_bswap32(adler));
  }
  return bytes;
}

std::string gunzipStart(std::string_view head, size_t size) {
  z_stream stream{};
  if (inflateInit2(&stream, windowBits(Algorithm::Gzip)) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream *)> cleanup(&stream, inflateEnd);
  std::string out(size, '\0');
  stream.next_in = reinterpret_cast<const Bytef *>(head.data());
  stream.avail_in = head.size();
  stream.next_out = reinterpret_cast<Bytef *>(out.data());
  stream.avail_out = size;
  inflate(&stream, Z_NO_FLUSH);
  out.resize(stream.total_out);
  return out;
}

void decompress(Algorithm algorithm, const InputFile &input, char *out, size_t size) {
  if (algorithm == Algorithm::None)
    return input.read(0, size, out);

  z_stream stream{};
  if (inflateInit2(&stream, windowBits(algorithm)) != Z_OK)
    throw std::bad_alloc();
  const std::unique_ptr<z_stream, int (*)(z_stream *)> cleanup(&stream, inflateEnd);

  const Bytes block = Bytes::allocate(std::min<uint64_t>(input.size(), 96 << 10));
  stream.next_out = reinterpret_cast<Bytef *>(out);
  int status = Z_OK;
  while (status == Z_OK) {
    if (stream.avail_in == 0) {
      stream.next_in = reinterpret_cast<const Bytef *>(block.data());
      stream.avail_in = std::min<uint64_t>(block.size(), input.size() - stream.total_in);
      input.read(stream.total_in, stream.avail_in, block.data());
    }
    stream.avail_out = std::min<size_t>(size - stream.total_out, 1 << 30);
    status = inflate(&stream, Z_NO_FLUSH);
  }
  if (status == Z_MEM_ERROR)
    throw std::bad_alloc();
  if (status != Z_STREAM_END || stream.total_out != size)
    throw Error(std::string("a compressed chunk is damaged: ") +
                (!stream.msg ? "it is truncated, or has another size than the index says"
                 : std::string_view(stream.msg) == "incorrect data check"
                     ? "its CRC or checksum is wrong"
                     : stream.msg));
}

} // namespace tcc
