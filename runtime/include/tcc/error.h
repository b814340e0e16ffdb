/* Why a call into the runtime library failed. */
#pragma once

#include "types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The message of this thread's last failure, valid until its next one. Empty if there was none. */
const char *tcc_last_error(void);

#ifdef __cplusplus
}
#endif
