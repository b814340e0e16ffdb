#include "compiler/backend/Embedded.h"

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

std::string_view coreBitcode(bool isArm) { return isArm ? view(armCore) : view(x86Core); }
std::string_view typesHeader() { return view(types); }
std::string_view modelHeader() { return view(model); }

} // namespace tcc::embedded
