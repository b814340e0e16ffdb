#pragma once

#include "runtime/storage/Shape.h"

#include <algorithm>

namespace tcc {

/// "1x3x224x224", or with a run-time batch "Nx3x224x224"; "4Nx10" where a sample has four rows.
inline std::string formatPortShape(const Extents &shape, bool batched) {
  std::string text = formatShape(shape);
  if (!batched)
    return text;
  size_t digits = std::to_string(shape[0]).size();
  return (shape[0] == 1 ? "" : text.substr(0, digits)) + "N" + text.substr(digits);
}

/// "Nx3xHx(W // 2)", or with spaces if a name is not in capitals: "batch x sequence x 384".
inline std::string formatOpenShape(const std::vector<std::string> &formulas) {
  bool spaced = std::ranges::any_of(formulas, [](const std::string &formula) {
    return std::ranges::any_of(formula, [](char c) { return c >= 'a' && c <= 'z'; });
  });
  std::string text;
  for (const std::string &formula : formulas) {
    text += text.empty() ? "" : spaced ? " x " : "x";
    text += formula.find(' ') == std::string::npos ? formula : "(" + formula + ")";
  }
  return text.empty() ? "scalar" : text;
}

} // namespace tcc
