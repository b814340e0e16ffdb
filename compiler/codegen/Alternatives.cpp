#include "compiler/codegen/Alternatives.h"

namespace tcc {
namespace {

/// The best tile of each other width, and the chosen one with fewer rows.
std::vector<TileChoice> otherTiles(const TileChoice &chosen, const ProductShape &shape,
                                   const Machine &machine) {
  constexpr int64_t mostVectors = 6;
  std::vector<TileChoice> tiles;
  for (int64_t vectors = 1; vectors <= mostVectors; ++vectors)
    if (TileChoice tile = chooseTile(shape, machine, {.vectors = vectors});
        tile.rows > 0 && vectors != chosen.vectors)
      tiles.push_back(tile);
  std::ranges::sort(tiles, {},
                    [](const TileChoice &x) { return std::pair(x.cyclesPerStep, x.vectors); });
  tiles.resize(std::min<size_t>(tiles.size(), 3));
  for (int64_t rows = chosen.rows - 1; rows >= std::max<int64_t>(chosen.rows - 2, 2); --rows)
    tiles.push_back({rows, chosen.vectors, chosen.lanes});
  return tiles;
}

std::vector<WinogradChoice> otherWinograds(const WinogradChoice &chosen, const ConvShape &shape,
                                           const TileChoice &otherTile, const Machine &machine) {
  auto with = [&](WinogradWishes wishes) {
    return chooseWinograd(shape, chosen.size, machine, wishes);
  };
  int64_t vectors = chosen.tile.vectors, columns = chosen.tile.columns();
  std::vector<WinogradChoice> all = {
      with({vectors, chosen.filters, !chosen.shared}),
      with({vectors, chosen.filters, chosen.shared, 2}),
      with({vectors, chosen.filters, chosen.shared, 0.5}),
      with({vectors, chosen.filters > columns ? columns : 2 * columns, chosen.shared})};
  if (otherTile.rows > 0)
    all.push_back(with({.vectors = otherTile.vectors}));
  if (chosen.size > 2)
    all.push_back(chooseWinograd(shape, 2, machine));
  return all;
}

auto packedForm(const ProductSchedule &schedule) {
  const auto &winograd = schedule.winograd;
  return winograd ? std::tuple(winograd->tile.vectors, winograd->size, winograd->filters)
                  : std::tuple(schedule.tile.vectors, int64_t{0}, int64_t{0});
}

} // namespace

std::vector<ProductSchedule> alternativesTo(const ProductSchedule &chosen,
                                            const ProductShape &shape,
                                            std::optional<ConvShape> conv, const Machine &machine,
                                            bool isPacked) {
  std::vector<ProductSchedule> all{chosen};
  if (chosen.winograd) {
    std::vector<TileChoice> tiles = otherTiles(chosen.winograd->tile, shape, machine);
    for (const WinogradChoice &choice :
         otherWinograds(*chosen.winograd, *conv, tiles.empty() ? TileChoice() : tiles[0], machine))
      if (choice.weightBytes <= chosen.winograd->weightBytes && choice.tile.rows > 0)
        all.push_back({chosen.tile, choice});
    all.push_back({chosen.tile});
  } else {
    for (const TileChoice &tile : otherTiles(chosen.tile, shape, machine))
      all.push_back({tile});
  }
  std::erase_if(all, [&](const ProductSchedule &x) {
    return isPacked && packedForm(x) != packedForm(chosen);
  });
  all.resize(std::min<size_t>(all.size(), scheduleRanks));
  return all;
}

} // namespace tcc
