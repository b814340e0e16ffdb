#pragma once

#include "tcc/model.h"

#include <memory>

struct TccPool;

namespace tcc {

/// The threads of a module. Kernels and optimizers use the same ones, since those of a second pool
/// would wait for the CPUs on which the first still spin.
class Workers {
public:
  /// Uses the parallel-for of `options`, if they have one, in place of threads.
  void start(int32_t count, const tcc_instance_options &options);

  /// Starts new threads if the process has forked.
  void adopt();

  /// A `tcc_parallel_for` whose context is a `Workers`.
  static void parallelFor(void *workers, int32_t count, void (*item)(void *, int32_t), void *work);

  /// Calls `body(i)`, which must not throw, for each `i` below `count`.
  template <typename Body>
  void forEach(int32_t count, Body body) {
    adopt();
    parallelFor(this, count, [](void *work, int32_t i) { (*static_cast<Body *>(work))(i); }, &body);
  }

private:
  std::unique_ptr<TccPool, void (*)(TccPool *)> pool = {nullptr, nullptr};
};

} // namespace tcc
