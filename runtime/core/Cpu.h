// What the core asks of the processor.
#pragma once

#include "runtime/core/Tables.h"

#include <stdbool.h>

bool tccCpuHas(const TccCpuFeature *feature);

/// Kernels run with IEEE defaults whatever the host program has set, so that every thread rounds
/// alike and unused vector lanes cannot trap. Returns what `tccLeaveFloatMode` restores.
uint32_t tccEnterFloatMode(void);
void tccLeaveFloatMode(uint32_t saved);

/// Tells the processor that the thread is waiting in a loop.
void tccRelax(void);
