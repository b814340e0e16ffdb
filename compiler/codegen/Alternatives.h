// `--autotune` asks the passes for other choices than their own, by two attributes of a region. A
// number asks for the alternative of that rank, and a text for the one of that name. The pass
// replaces either by the name of what it chose.
#pragma once

#include "compiler/codegen/CostModel.h"

#include "llvm/ADT/StringRef.h"

namespace tcc {

inline constexpr llvm::StringLiteral scheduleWish = "tcc.schedule";
/// Of the chain that ends in the region. An empty name stands for none.
inline constexpr llvm::StringLiteral chainWish = "tcc.chain";

enum class ChainRank : int64_t { Best, None, Finer, Coarser, SecondBest, Eager, Wary, Count };

struct ProductSchedule {
  /// With no rows, vectors run wherever the strides suit, as with too few columns to fill one.
  TileChoice tile;
  std::optional<WinogradChoice> winograd;
};

inline constexpr int64_t scheduleRanks = 7;

/// `chosen`, and after it up to `scheduleRanks` in all that may be faster and need no larger
/// weights. With `isPacked`, they all read the weights in the same form.
std::vector<ProductSchedule> alternativesTo(const ProductSchedule &chosen,
                                            const ProductShape &shape,
                                            std::optional<ConvShape> conv, const Machine &machine,
                                            bool isPacked);

} // namespace tcc
