#pragma once

#include <bit>
#include <cstring>
#include <string>

namespace tcc {

static_assert(std::endian::native == std::endian::little, "tcc runs on little-endian machines");

/// The little-endian number at any address.
template <typename T>
T loadLittle(const char *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

template <typename T>
void appendLittle(std::string &out, std::type_identity_t<T> value) {
  out.append(reinterpret_cast<const char *>(&value), sizeof value);
}

} // namespace tcc
