// A word that threads wait on, first spinning and then asleep.
#pragma once

#include "runtime/core/System.h"

#include <stdatomic.h>

typedef struct TccSignal {
  _Atomic uint32_t value;
  _Atomic uint32_t sleeperCount;
  TccSleepers sleepers;
} TccSignal;

/// Returns the value once it differs from `old`.
uint32_t tccSignalAwaitChange(TccSignal *signal, uint32_t old, bool spin);

/// Call it after changing the value. It makes no system call unless a thread sleeps.
void tccSignalWake(TccSignal *signal);
