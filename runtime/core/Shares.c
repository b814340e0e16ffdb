#include "runtime/core/Shares.h"

#include "runtime/core/System.h"

#include <stdatomic.h>
#include <string.h>

/// The tasks that are left of each job: the first in the low half, and the end in the high half.
typedef struct Share {
  _Alignas(TccApart) _Atomic uint64_t left[TccMostJobs];
} Share;

struct TccShares {
  int32_t workers;
  Share of[];
};

TccShares *tccSharesCreate(int32_t workers) {
  size_t bytes = sizeof(TccShares) + workers * sizeof(Share);
  TccShares *shares = tccAllocateAligned(TccApart, bytes);
  if (shares) {
    memset(shares, 0, bytes);
    shares->workers = workers;
  }
  return shares;
}

int32_t tccSharesDeal(TccShares *shares, const int64_t *tasks, int32_t jobs) {
  int32_t dealt = 0, workers = shares->workers;
  for (int32_t job = 0; job < jobs; ++job) {
    int32_t parts = tasks[job] < workers ? (int32_t)tasks[job] : workers;
    // A job that is too small for all the workers starts where the one before it ended.
    int32_t first = parts < workers ? dealt : 0;
    for (int32_t i = 0; i < parts; ++i) {
      uint64_t begin = tasks[job] * i / parts, end = tasks[job] * (i + 1) / parts;
      atomic_store_explicit(&shares->of[(first + i) % workers].left[job], end << 32 | begin,
                            memory_order_release);
    }
    dealt += parts;
  }
  return dealt < workers ? dealt : workers;
}

/// Takes a quarter of what is left, so that a slow worker holds the others up for little.
static bool take(_Atomic uint64_t *left, bool fromFront, TccClaim *claim) {
  uint64_t range = atomic_load_explicit(left, memory_order_relaxed);
  for (;;) {
    uint32_t begin = (uint32_t)range, end = (uint32_t)(range >> 32);
    if (begin >= end)
      return false;
    claim->count = end - begin < 4 ? 1 : (end - begin) / 4;
    claim->first = fromFront ? begin : end - claim->count;
    uint64_t rest = fromFront ? range + claim->count : range - ((uint64_t)claim->count << 32);
    if (atomic_compare_exchange_weak(left, &range, rest))
      return true;
  }
}

bool tccSharesClaim(TccShares *shares, int32_t worker, TccClaim *claim) {
  for (; claim->visited < shares->workers; ++claim->visited, claim->job = 0) {
    Share *share = &shares->of[(worker + claim->visited) % shares->workers];
    for (; claim->job < TccMostJobs; ++claim->job)
      if (take(&share->left[claim->job], claim->visited == 0, claim))
        return true;
  }
  return false;
}
