#include "compiler/backend/Embedded.h"

#include <map>

namespace tcc::embedded {
namespace {

// Each ends in a zero that is not part of it, since an array cannot be empty.
alignas(4) const unsigned char x86Core[] = {
#include "compiler/backend/x86_64.bc.inc"
    0};
alignas(4) const unsigned char armCore[] = {
#include "compiler/backend/aarch64.bc.inc"
    0};
const unsigned char types[] = {
#include "compiler/backend/types.h.inc"
    0};
const unsigned char model[] = {
#include "compiler/backend/model.h.inc"
    0};

template <size_t Size>
std::string_view view(const unsigned char (&bytes)[Size]) {
  return {reinterpret_cast<const char *>(bytes), Size - 1};
}

} // namespace

std::string_view coreBitcode(const Architecture &architecture) {
  static const std::map<const Architecture *, std::string_view> cores = {
      {&x86Architecture(), view(x86Core)}, {&aarch64Architecture(), view(armCore)}};
  return cores.at(&architecture);
}

std::string_view typesHeader() { return view(types); }
std::string_view modelHeader() { return view(model); }

} // namespace tcc::embedded
