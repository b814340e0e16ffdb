#pragma once

#include <string>
#include <vector>

namespace tcc {

struct TextLine {
  int64_t number;
  std::string text;
};

/// A text file in UTF-8, UTF-16 or Latin-1, as UTF-8. If it is no text, the `Error` says to give
/// `wanted`.
std::string readText(const std::string &path, std::string_view wanted);

/// The lines that are not blank, trimmed, however they end.
std::vector<TextLine> linesOf(std::string_view text);

} // namespace tcc
