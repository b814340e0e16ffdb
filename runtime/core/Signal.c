#include "runtime/core/Signal.h"

#include "runtime/core/Cpu.h"

enum {
  /// Most waits between two steps end within this. After it the waiter yields as it spins, in case
  /// the thread that it waits for needs the same CPU.
  BusyNs = 30 * 1000,
  /// Long enough to cover a step of one task, since waking a thread costs tens of microseconds.
  SpinNs = 1000 * 1000,
  PollsPerClockRead = 32,
};

static void spinWhileEqual(TccSignal *signal, uint32_t old) {
  for (int64_t start = 0;;) {
    for (int i = 0; i < PollsPerClockRead; ++i) {
      if (atomic_load_explicit(&signal->value, memory_order_relaxed) != old)
        return;
      tccRelax();
    }
    int64_t now = tccNowNs();
    start = start ? start : now;
    if (now - start > SpinNs)
      return;
    if (now - start > BusyNs)
      tccYield();
  }
}

uint32_t tccSignalAwaitChange(TccSignal *signal, uint32_t old, bool spin) {
  if (spin)
    spinWhileEqual(signal, old);
  uint32_t value;
  while ((value = atomic_load(&signal->value)) == old) {
    atomic_fetch_add(&signal->sleeperCount, 1);
    tccSleepWhileEqual(&signal->sleepers, &signal->value, old);
    atomic_fetch_sub(&signal->sleeperCount, 1);
  }
  return value;
}

void tccSignalWake(TccSignal *signal) {
  if (atomic_load(&signal->sleeperCount))
    tccWakeAll(&signal->sleepers, &signal->value);
}
