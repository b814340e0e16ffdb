#pragma once

#include <fnmatch.h>
#include <string>

namespace tcc {

/// Whether `pattern`, as it stands or as a glob, is the dotted `name` or a layer that holds it.
inline bool matchesLayer(const std::string &pattern, const std::string &name) {
  return name == pattern || name.starts_with(pattern + ".") ||
         fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0;
}

} // namespace tcc
