#pragma once

#include "extents/Extent.h"

#include "llvm/ADT/StringRef.h"

namespace tcc {

/// As in Python: "(H + 1) // 2". With `ranges`, each symbol has its least, typical and most value
/// behind it, as in "H[1:224:2048]", so that `parseExtent` can read it back.
std::string formatExtent(Extent x, bool ranges = false);

/// Throws `Error`.
Extent parseExtent(llvm::StringRef text);

} // namespace tcc
