// The build links this with wasi-libc, to pick out what the core and the kernels may call.
#include <stdlib.h>
#include <string.h>

// LLVM calls it to detect that a product of 64 bits overflows.
__int128 multiplyWide(__int128, __int128) __asm__("__multi3");

void *const tccLibcFunctions[] = {aligned_alloc, calloc,  free,   malloc, memcmp,
                                  memcpy,        memmove, memset, strcmp, multiplyWide};
