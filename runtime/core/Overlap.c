#include "runtime/core/InstanceState.h"

/// Shell's sort, since qsort may allocate.
static void sortByStart(TccSpan *spans, int64_t count) {
  for (int64_t gap = count; gap > 1;) {
    gap = gap / 3 + 1;
    for (int64_t i = gap; i < count; ++i) {
      TccSpan moved = spans[i];
      int64_t place = i;
      for (; place >= gap && spans[place - gap].start > moved.start; place -= gap)
        spans[place] = spans[place - gap];
      spans[place] = moved;
    }
  }
}

bool tccFindOverlap(TccSpan *spans, int64_t count) {
  sortByStart(spans, count);
  uintptr_t anyEnd = 0, writtenEnd = 0;
  for (const TccSpan *span = spans; span < spans + count; ++span) {
    if (span->start == span->end)
      continue;
    if (span->start < (span->isWritten ? anyEnd : writtenEnd))
      return true;
    anyEnd = span->end > anyEnd ? span->end : anyEnd;
    writtenEnd = span->isWritten ? span->end : writtenEnd;
  }
  return false;
}
