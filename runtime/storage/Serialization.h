#pragma once

#include "runtime/storage/Storage.h"

namespace tcc {

/// One storage as bytes: "TCCS", the version and the type as uint16, the element count as int64,
/// the elements, and the CRC-32 of all that. Everything is little-endian.
size_t serializedSize(const Storage &storage);
void serialize(const Storage &storage, char *out);
StoragePtr deserialize(std::string_view bytes);

/// "[1, 2.5] (f32 storage of size 2)", with the middle of a long storage left out.
std::string formatStorage(const Storage &storage);

} // namespace tcc
