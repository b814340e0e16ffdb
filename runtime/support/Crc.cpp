#include "runtime/support/Crc.h"

#include <libdeflate.h>

namespace tcc {

uint32_t updateCrc(uint32_t crc, std::string_view bytes) {
  return bytes.empty() ? crc : libdeflate_crc32(crc, bytes.data(), bytes.size());
}

} // namespace tcc
