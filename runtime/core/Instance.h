// Creating and running instances of a program. Every message is a constant string, except that an
// instance holds the last one that names extents.
#pragma once

#include "runtime/core/Tables.h"

/// The index of the row that TCC_CPU names, if this processor can run it; or else of the first that
/// it can run; or else of the last, whose instances then fail with a message.
int64_t tccChooseProgram(const TccProgram *programs, int64_t count);

/// For all the entry points of the row that `program` starts.
tcc_status tccCreate(const TccProgram *program, const tcc_instance_options *options,
                     tcc_instance **instance);
void tccDestroy(tcc_instance *instance);

tcc_status tccRun(const TccProgram *program, tcc_instance *instance, int64_t batch,
                  const void *const *inputs, void *const *outputs);

/// What a caller's workspace must hold for `threads`, where 0 is the default count.
size_t tccWorkspaceBytes(const TccProgram *program, int32_t threads);

/// The functions of `tcc_extents_descriptor`, for a program that has `extents`.
tcc_status tccRunAt(const TccProgram *program, tcc_instance *instance, const int64_t *extents,
                    const void *const *inputs, void *const *outputs);
tcc_status tccShapes(const TccProgram *program, tcc_instance *instance, const int64_t *extents,
                     int64_t *const *inputs, int64_t *const *outputs);
size_t tccWorkspaceBytesFor(const TccProgram *program, int32_t threads, const int64_t *extents);

tcc_status tccResetState(const TccProgram *program, tcc_instance *instance);
tcc_status tccCopyState(const TccProgram *program, tcc_instance *to, tcc_instance *from);

/// Records `message` for `tccLastError` and returns `status`. The instance may be null.
tcc_status tccFail(tcc_instance *instance, tcc_status status, const char *message);
const char *tccLastError(const tcc_instance *instance);

int32_t tccThreads(const tcc_instance *instance);
const tcc_layer_counters *tccProfile(const tcc_instance *instance, int64_t entry);
void tccResetProfile(tcc_instance *instance);
