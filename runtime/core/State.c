// The memory that an instance keeps from call to call. A cache is mostly empty, so nothing here
// touches a page that holds only zeros.
#include "runtime/core/InstanceState.h"
#include "runtime/core/System.h"

#include <string.h>

enum { Page = 4096 };

/// With room for a vector that is loaded at the last element.
static size_t mappedBytes(const TccState *state) { return (size_t)state->bytes + Page; }

static void writeInitialValues(tcc_instance *instance) {
  const TccState *state = instance->programs->state;
  for (int64_t i = 0; i < state->initialCount; ++i)
    memcpy(instance->bases[TccBaseState] + state->initial[i].byteOffset,
           instance->bases[TccBaseWeights] + state->initial[i].weightsOffset,
           state->initial[i].bytes);
}

static void clear(tcc_instance *instance) {
  char *start = instance->bases[TccBaseState];
  size_t bytes = mappedBytes(instance->programs->state);
  if (bytes < (size_t)16 * Page || !tccDropPages(start, bytes))
    memset(start, 0, bytes);
}

bool tccCreateState(tcc_instance *instance) {
  const TccState *state = instance->programs->state;
  if (!state)
    return true;
  char *start = tccMapPages(mappedBytes(state));
  if (!start)
    return false;
  tccAdvisePageSize(start, mappedBytes(state), false);
  instance->bases[TccBaseState] = start;
  writeInitialValues(instance);
  return true;
}

void tccReleaseState(tcc_instance *instance) {
  if (instance->bases && instance->bases[TccBaseState])
    tccUnmapPages(instance->bases[TccBaseState], mappedBytes(instance->programs->state));
}

tcc_status tccResetState(const TccProgram *program, tcc_instance *instance) {
  tcc_status status = tccBeginCall(program, instance);
  if (status)
    return status;
  clear(instance);
  writeInitialValues(instance);
  return tccEndCall(instance, TCC_OK, NULL);
}

tcc_status tccCopyState(const TccProgram *program, tcc_instance *to, tcc_instance *from) {
  static const char zeros[Page];
  tcc_status status = tccBeginCall(program, to);
  if (status || to == from)
    return status ? status : tccEndCall(to, TCC_OK, NULL);
  status = tccBeginCall(program, from);
  if (status)
    return tccEndCall(to, status, tccLastError(from));
  clear(to);
  const char *source = from->bases[TccBaseState];
  for (int64_t offset = 0; offset < program->state->bytes; offset += Page)
    if (memcmp(source + offset, zeros, Page) != 0)
      memcpy(to->bases[TccBaseState] + offset, source + offset, Page);
  tccEndCall(from, TCC_OK, NULL);
  return tccEndCall(to, TCC_OK, NULL);
}
