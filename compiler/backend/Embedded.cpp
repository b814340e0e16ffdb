#include "compiler/backend/Embedded.h"

namespace tcc::embedded {
namespace {

alignas(4) const unsigned char core[] = {
#include "compiler/backend/Core.bc.inc"
};
const unsigned char types[] = {
#include "compiler/backend/types.h.inc"
};
const unsigned char model[] = {
#include "compiler/backend/model.h.inc"
};

template <size_t Size>
std::string_view view(const unsigned char (&bytes)[Size]) {
  return {reinterpret_cast<const char *>(bytes), Size};
}

} // namespace

std::string_view coreBitcode() { return view(core); }
std::string_view typesHeader() { return view(types); }
std::string_view modelHeader() { return view(model); }

} // namespace tcc::embedded
