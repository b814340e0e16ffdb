#pragma once

#include "runtime/storage/Shape.h"

namespace tcc {

/// "1x3x224x224", or with a run-time batch "Nx3x224x224"; "4Nx10" where a sample has four rows.
inline std::string formatPortShape(const Extents &shape, bool batched) {
  std::string text = formatShape(shape);
  if (!batched)
    return text;
  size_t digits = std::to_string(shape[0]).size();
  return (shape[0] == 1 ? "" : text.substr(0, digits)) + "N" + text.substr(digits);
}

} // namespace tcc
