#pragma once

namespace tcc::winograd {

/// F(4x4, 3x3) interpolates at 0, `inner`, `-inner`, `outer`, `-outer` and infinity, in that order,
/// and F(2x2, 3x3) at 0, 1, -1 and infinity. These two lose fewer digits than the usual 1 and 2,
/// and their powers are still exact in f32.
inline constexpr double inner = 0.625;
inline constexpr double outer = 1.5;
inline constexpr double innerSquared = inner * inner;
inline constexpr double outerSquared = outer * outer;

} // namespace tcc::winograd
