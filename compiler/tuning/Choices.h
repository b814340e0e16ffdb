#pragma once

#include <string>
#include <vector>

namespace tcc {

/// How one region is computed, by the names of compiler/codegen/Alternatives.h.
struct Choice {
  std::string layer, schedule, chain;

  bool operator==(const Choice &) const = default;
};

/// What a tuning file holds.
struct Choices {
  /// The processor with its instructions, and a hash of the regions' ops and types.
  std::string cpu, model;
  std::vector<Choice> regions;

  /// Throws `FileError`.
  static Choices read(const std::string &path);
  std::string asJson() const;
};

} // namespace tcc
