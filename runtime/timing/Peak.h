#pragma once

namespace tcc {

/// The GFLOP/s of f32 multiply-adds on registers alone, with this machine's widest vectors on this
/// many threads at once: what no kernel can beat without doing fewer of them.
double measurePeakGflops(int threads);

} // namespace tcc
