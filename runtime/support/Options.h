#pragma once

#include "runtime/support/Error.h"

#include <algorithm>
#include <cstring>

namespace tcc {

/// Reads a struct of the C API that starts with its size, as any release declares it.
template <typename Options>
Options readOptions(const Options *given, Options defaults) {
  if (!given)
    return defaults;
  if (given->size < sizeof given->size || given->size > 4096)
    throw Error("set the size field of the options to the size of their struct");
  const char *bytes = reinterpret_cast<const char *>(given);
  const size_t known = std::min(given->size, sizeof defaults);
  if (std::any_of(bytes + known, bytes + given->size, [](char byte) { return byte != 0; }))
    throw Error("an option is newer than this version of tcc");
  std::memcpy(&defaults, given, known);
  defaults.size = sizeof defaults;
  return defaults;
}

} // namespace tcc
