/* Storages: flat, reference-counted arrays of one element type.
 *
 * A function with an `out` handle gives the caller one reference, or NULL on failure. Queries that
 * return no status give 0 or NULL for a null handle. Any thread may retain, release or read a
 * storage; a thread that changes one needs it to itself. */
#pragma once

#include "error.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tcc_storage tcc_storage;

/* Bytes per element, and a name such as "f32". 0 and NULL for a number that is no type. */
size_t tcc_dtype_size(tcc_dtype dtype);
const char *tcc_dtype_name(tcc_dtype dtype);

/* `size` zeros. */
tcc_status tcc_storage_create(tcc_dtype dtype, int64_t size, tcc_storage **out);

/* Uses the caller's memory, which must be aligned to its elements. If this succeeds, `release`
 * (which may be NULL) is called with `context` once nothing uses the memory any more. */
tcc_status tcc_storage_wrap(tcc_dtype dtype, void *data, int64_t size, void (*release)(void *),
                            void *context, tcc_storage **out);

void tcc_storage_retain(tcc_storage *storage);
void tcc_storage_release(tcc_storage *storage);
/* The references of callers and of tensors. */
int64_t tcc_storage_ref_count(const tcc_storage *storage);

tcc_dtype tcc_storage_dtype(const tcc_storage *storage);
int64_t tcc_storage_size(const tcc_storage *storage);
int64_t tcc_storage_nbytes(const tcc_storage *storage);
/* The elements, for iteration. Resizing and sharing move them. */
void *tcc_storage_data(const tcc_storage *storage);

/* One element, converted as by a cast. The integer forms are exact for every int64_t. */
tcc_status tcc_storage_get(const tcc_storage *storage, int64_t index, double *value);
tcc_status tcc_storage_set(tcc_storage *storage, int64_t index, double value);
tcc_status tcc_storage_get_int(const tcc_storage *storage, int64_t index, int64_t *value);
tcc_status tcc_storage_set_int(tcc_storage *storage, int64_t index, int64_t value);
tcc_status tcc_storage_fill(tcc_storage *storage, double value);
tcc_status tcc_storage_fill_int(tcc_storage *storage, int64_t value);

/* Copies `count` elements, from index `first` on, to or from an array of type `dtype`. */
tcc_status tcc_storage_read(const tcc_storage *storage, int64_t first, int64_t count,
                            tcc_dtype dtype, void *values);
tcc_status tcc_storage_write(tcc_storage *storage, int64_t first, int64_t count, tcc_dtype dtype,
                             const void *values);

/* Writes "[1, 2.5] (f32 storage of size 2)" as snprintf would, and returns the full length. */
size_t tcc_storage_format(const tcc_storage *storage, char *text, size_t capacity);

/* Keeps the elements that fit; new ones are zero. Shared and wrapped storages refuse. */
tcc_status tcc_storage_resize(tcc_storage *storage, int64_t size);

/* Copies in ordinary memory. */
tcc_status tcc_storage_clone(const tcc_storage *storage, tcc_storage **out);
tcc_status tcc_storage_cast(const tcc_storage *storage, tcc_dtype dtype, tcc_storage **out);

/* Copies between storages of one size, casting if their types differ. */
tcc_status tcc_storage_copy(tcc_storage *to, const tcc_storage *from);

/* Moves the elements to shared memory, unless they are there. */
tcc_status tcc_storage_share(tcc_storage *storage);
/* Text by which the user's other processes can attach, for as long as `storage` lives. */
tcc_status tcc_storage_shared_handle(const tcc_storage *storage, const char **handle);
tcc_status tcc_storage_attach(const char *handle, tcc_storage **out);

/* A page-locked copy, or another reference to a storage that is pinned already. */
tcc_status tcc_storage_pin(tcc_storage *storage, tcc_storage **out);

int tcc_storage_is_shared(const tcc_storage *storage);
int tcc_storage_is_pinned(const tcc_storage *storage);
/* Always "cpu", even for a storage that was saved from a GPU. */
const char *tcc_storage_device(const tcc_storage *storage);

/* One storage as bytes, with its type and a checksum. */
size_t tcc_storage_serialized_size(const tcc_storage *storage);
tcc_status tcc_storage_serialize(const tcc_storage *storage, void *bytes, size_t capacity);
tcc_status tcc_storage_deserialize(const void *bytes, size_t size, tcc_storage **out);

#ifdef __cplusplus
}
#endif
