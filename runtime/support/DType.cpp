#include "runtime/support/DType.h"

#include <array>

namespace tcc {
namespace {

struct Description {
  std::string_view name;
  std::string_view torchName;
  int64_t size;
};

constexpr std::array<Description, 10> descriptions = {{
    {"bool", "bool", 1},
    {"u8", "uint8", 1},
    {"i8", "int8", 1},
    {"i16", "int16", 2},
    {"i32", "int32", 4},
    {"i64", "int64", 8},
    {"f16", "float16", 2},
    {"bf16", "bfloat16", 2},
    {"f32", "float32", 4},
    {"f64", "float64", 8},
}};

} // namespace

int64_t elementSize(DType type) { return descriptions[static_cast<size_t>(type)].size; }

std::string_view dtypeName(DType type) { return descriptions[static_cast<size_t>(type)].name; }

std::optional<DType> parseDType(std::string_view name) {
  for (size_t i = 0; i < descriptions.size(); ++i)
    if (name == descriptions[i].name || name == descriptions[i].torchName)
      return static_cast<DType>(i);
  return std::nullopt;
}

} // namespace tcc
