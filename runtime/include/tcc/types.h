/* Statuses and element types. Every generated model header repeats this text, hence the guard. */
#ifndef TCC_TYPES_V1
#define TCC_TYPES_V1

#include <stddef.h>
#include <stdint.h>

/* 0 for success, or the kind of failure. */
typedef int32_t tcc_status;
enum {
  TCC_OK = 0,
  TCC_ERROR_INVALID_ARGUMENT = 1, /* a null pointer, or a wrong index, type or shape */
  TCC_ERROR_OUT_OF_MEMORY = 2,
  TCC_ERROR_UNSUPPORTED_CPU = 3, /* the CPU lacks instructions that the model needs */
  TCC_ERROR_INVALID_VALUE = 4,   /* an input holds a value that the model cannot take */
  TCC_ERROR_FILE = 5,            /* a file is missing, damaged or cannot be written */
  TCC_ERROR_NOT_FOUND = 6,       /* nothing has this name or handle */
  TCC_ERROR_UNSUPPORTED = 7,     /* valid, but of a kind that tcc cannot hold */
  TCC_ERROR_VERSION = 8,         /* made by an incompatible version of tcc */
  TCC_ERROR_BUSY = 9,            /* the instance is serving another call */
  TCC_ERROR_SYSTEM = 10,         /* the system refused a thread, a lock or a mapping */
  TCC_ERROR_INTERNAL = 11
};

/* An element type. A bool is one byte; f16 and bf16 are passed as their bits in a uint16_t. */
typedef int32_t tcc_dtype;
enum {
  TCC_BOOL = 0,
  TCC_U8 = 1,
  TCC_I8 = 2,
  TCC_I16 = 3,
  TCC_I32 = 4,
  TCC_I64 = 5,
  TCC_F16 = 6,
  TCC_BF16 = 7,
  TCC_F32 = 8,
  TCC_F64 = 9
};

#endif
