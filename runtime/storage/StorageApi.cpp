#include "runtime/storage/Handles.h"
#include "runtime/storage/Serialization.h"
#include "runtime/support/Text.h"

#include <cstdio>

using namespace tcc;
using namespace tcc::capi;

static bool isDType(tcc_dtype dtype) { return dtype >= TCC_BOOL && dtype <= TCC_F64; }

size_t tcc_dtype_size(tcc_dtype dtype) {
  return isDType(dtype) ? elementSize(checkedDType(dtype)) : 0;
}

const char *tcc_dtype_name(tcc_dtype dtype) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are string literals.
  return isDType(dtype) ? dtypeName(checkedDType(dtype)).data() : nullptr;
}

tcc_status tcc_storage_create(tcc_dtype dtype, int64_t size, tcc_storage **out) {
  return create(out, [&] { return wrap(Storage::zeros(checkedDType(dtype), size)); });
}

tcc_status tcc_storage_wrap(tcc_dtype dtype, void *data, int64_t size, void (*release)(void *),
                            void *context, tcc_storage **out) {
  return create(out, [&] {
    return wrap(Storage::borrow(checkedDType(dtype), data, size, release, context));
  });
}

void tcc_storage_retain(tcc_storage *storage) {
  if (storage)
    unwrap(storage).retain();
}

void tcc_storage_release(tcc_storage *storage) {
  if (storage)
    unwrap(storage).release();
}

int64_t tcc_storage_ref_count(const tcc_storage *storage) {
  return storage ? unwrap(storage).referenceCount() : 0;
}

tcc_dtype tcc_storage_dtype(const tcc_storage *storage) {
  return storage ? static_cast<tcc_dtype>(unwrap(storage).dtype()) : 0;
}

int64_t tcc_storage_size(const tcc_storage *storage) {
  return storage ? unwrap(storage).size() : 0;
}

int64_t tcc_storage_nbytes(const tcc_storage *storage) {
  return storage ? unwrap(storage).byteSize() : 0;
}

void *tcc_storage_data(const tcc_storage *storage) {
  return storage ? unwrap(storage).data() : nullptr;
}

tcc_status tcc_storage_get(const tcc_storage *storage, int64_t index, double *value) {
  return tcc_storage_read(storage, index, 1, TCC_F64, value);
}

tcc_status tcc_storage_set(tcc_storage *storage, int64_t index, double value) {
  return tcc_storage_write(storage, index, 1, TCC_F64, &value);
}

tcc_status tcc_storage_get_int(const tcc_storage *storage, int64_t index, int64_t *value) {
  return tcc_storage_read(storage, index, 1, TCC_I64, value);
}

tcc_status tcc_storage_set_int(tcc_storage *storage, int64_t index, int64_t value) {
  return tcc_storage_write(storage, index, 1, TCC_I64, &value);
}

tcc_status tcc_storage_fill(tcc_storage *storage, double value) {
  return guard([&] { unwrap(storage).fill(DType::F64, &value); });
}

tcc_status tcc_storage_fill_int(tcc_storage *storage, int64_t value) {
  return guard([&] { unwrap(storage).fill(DType::I64, &value); });
}

tcc_status tcc_storage_read(const tcc_storage *storage, int64_t first, int64_t count,
                            tcc_dtype dtype, void *values) {
  return guard([&] {
    unwrap(storage).read(first, count, checkedDType(dtype), requiredArray(values, count, "values"));
  });
}

tcc_status tcc_storage_write(tcc_storage *storage, int64_t first, int64_t count, tcc_dtype dtype,
                             const void *values) {
  return guard([&] {
    unwrap(storage).write(first, count, checkedDType(dtype),
                          requiredArray(values, count, "values"));
  });
}

size_t tcc_storage_format(const tcc_storage *storage, char *text, size_t capacity) {
  std::string formatted;
  guard([&] { formatted = formatStorage(unwrap(storage)); });
  return std::snprintf(text, text ? capacity : 0, "%s", formatted.c_str());
}

tcc_status tcc_storage_resize(tcc_storage *storage, int64_t size) {
  return guard([&] { unwrap(storage).resize(size); });
}

tcc_status tcc_storage_clone(const tcc_storage *storage, tcc_storage **out) {
  return tcc_storage_cast(storage, tcc_storage_dtype(storage), out);
}

tcc_status tcc_storage_cast(const tcc_storage *storage, tcc_dtype dtype, tcc_storage **out) {
  return create(out, [&] { return wrap(unwrap(storage).castTo(checkedDType(dtype))); });
}

tcc_status tcc_storage_copy(tcc_storage *to, const tcc_storage *from) {
  return guard([&] {
    Storage &target = unwrap(to);
    const Storage &source = unwrap(from);
    if (target.size() != source.size())
      throw Error("cannot copy " + countedNoun(source.size(), "element") + " into a storage of " +
                  std::to_string(target.size()));
    target.write(0, source.size(), source.dtype(), source.data());
  });
}

tcc_status tcc_storage_share(tcc_storage *storage) {
  return guard([&] { unwrap(storage).moveToSharedMemory(); });
}

tcc_status tcc_storage_shared_handle(const tcc_storage *storage, const char **handle) {
  return create(handle, [&] { return unwrap(storage).sharedHandle().c_str(); });
}

tcc_status tcc_storage_attach(const char *handle, tcc_storage **out) {
  return create(out, [&] { return wrap(Storage::attach(required(handle, "handle"))); });
}

tcc_status tcc_storage_pin(tcc_storage *storage, tcc_storage **out) {
  return create(out, [&] {
    Storage &source = unwrap(storage);
    return wrap(tcc_storage_is_pinned(storage) ? source.shared_from_this() : source.pinnedCopy());
  });
}

int tcc_storage_is_shared(const tcc_storage *storage) {
  return storage && unwrap(storage).kind() == Storage::Kind::Shared;
}

int tcc_storage_is_pinned(const tcc_storage *storage) {
  return storage && unwrap(storage).kind() == Storage::Kind::Pinned;
}

const char *tcc_storage_device(const tcc_storage *storage) { return storage ? "cpu" : nullptr; }

size_t tcc_storage_serialized_size(const tcc_storage *storage) {
  return storage ? serializedSize(unwrap(storage)) : 0;
}

tcc_status tcc_storage_serialize(const tcc_storage *storage, void *bytes, size_t capacity) {
  return guard([&] {
    if (const size_t size = serializedSize(unwrap(storage)); capacity < size)
      throw Error("the serialized storage needs " + countedNoun(size, "byte") +
                  ", but the buffer has " + std::to_string(capacity));
    serialize(unwrap(storage), static_cast<char *>(required(bytes, "bytes")));
  });
}

tcc_status tcc_storage_deserialize(const void *bytes, size_t size, tcc_storage **out) {
  return create(out, [&] {
    return wrap(deserialize({static_cast<const char *>(required(bytes, "bytes")), size}));
  });
}
