#include "runtime/module/Workers.h"

extern "C" {
#include "runtime/core/Pool.h"
}

namespace tcc {

void Workers::start(int32_t count, const tcc_instance_options &options) {
  static char noScratch;
  tcc_instance_options threading{.parallel_for = options.parallel_for,
                                 .parallel_for_context = options.parallel_for_context};
  pool = {tccPoolCreate(count, &threading), tccPoolDestroy};
  if (!pool)
    throw std::bad_alloc();
  tccPoolSetScratch(pool.get(), &noScratch, 0);
}

void Workers::adopt() { tccPoolAdopt(pool.get()); }

void Workers::parallelFor(void *workers, int32_t count, void (*item)(void *, int32_t), void *work) {
  void *const call[] = {reinterpret_cast<void *>(item), work};
  auto kernel = [](void *const *call, int64_t task, auto *) {
    reinterpret_cast<decltype(item)>(call[0])(call[1], static_cast<int32_t>(task));
  };
  TccJob job{kernel, call, count};
  tccPoolRun(static_cast<Workers *>(workers)->pool.get(), &job, 1);
}

} // namespace tcc
