#pragma once

#include <cstdint>
#include <string_view>

namespace tcc {

/// Continues the CRC-32 of zip and gzip, which starts at 0.
uint32_t updateCrc(uint32_t crc, std::string_view bytes);

} // namespace tcc
