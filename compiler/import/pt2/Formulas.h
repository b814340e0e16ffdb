#pragma once

#include "extents/Ratio.h"

#include "llvm/ADT/StringRef.h"

/// The arithmetic on extents that an exported program holds as text: its guards in Python, and its
/// shapes as SymPy prints them.
namespace tcc::pt2 {

/// Gives the value of a symbol, such as "s27", or of a source, such as "L['x'].size()[1]".
using NameReader = llvm::function_ref<Extent(llvm::StringRef name)>;

/// These throw `Error` for what they cannot follow.
Extent parseFormula(llvm::StringRef text, NameReader read);
Claim parseGuard(llvm::StringRef text, NameReader read);

} // namespace tcc::pt2
