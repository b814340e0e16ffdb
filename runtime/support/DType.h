#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tcc {

/// An element type. The numbers are those of `tcc_dtype` in the C API.
enum class DType : int32_t { Bool, U8, I8, I16, I32, I64, F16, BF16, F32, F64 };

int64_t elementSize(DType type);

/// The short name that users see and type: "f32", "i64", "bool".
std::string_view dtypeName(DType type);
std::optional<DType> parseDType(std::string_view name);

inline bool isFloat(DType type) { return type >= DType::F16; }

} // namespace tcc
