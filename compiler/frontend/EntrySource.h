#pragma once

#include "compiler/signature/Signature.h"

namespace tcc {

/// Where an entry point comes from.
struct EntrySource {
  std::string path;
  std::string name{defaultEntryName};
  /// See `ImportOptions::program`.
  std::string program;
};

} // namespace tcc
