#include "compiler/backend/Embedded.h"

#include <map>

namespace tcc::embedded {
namespace {

// Each ends in a zero that is not part of it, since an array cannot be empty.
alignas(4) const unsigned char x86Core[] = {
#include "compiler/backend/x86_64-linux-gnu.bc.inc"
    0};
alignas(4) const unsigned char armCore[] = {
#include "compiler/backend/aarch64-linux-gnu.bc.inc"
    0};
alignas(4) const unsigned char windowsCore[] = {
#include "compiler/backend/x86_64-windows.bc.inc"
    0};
alignas(4) const unsigned char wasmCore[] = {
#include "compiler/backend/wasm32.bc.inc"
    0};
const unsigned char wasiParts[] = {
#include "compiler/backend/wasi-libc.o.inc"
    0};
const unsigned char script[] = {
#include "compiler/backend/model.mjs.inc"
    0};
const unsigned char declarations[] = {
#include "compiler/backend/model.d.mts.inc"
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

std::string_view coreBitcode(const Platform &platform) {
  static const std::map<std::string, std::string_view> cores = {
      {"x86_64-linux-gnu", view(x86Core)},
      {"aarch64-linux-gnu", view(armCore)},
      {"x86_64-windows", view(windowsCore)},
      {"wasm32", view(wasmCore)}};
  return cores.at(platform.name);
}

std::string_view wasmLibc() { return view(wasiParts); }
std::string_view javaScript() { return view(script); }
std::string_view typeScript() { return view(declarations); }
std::string_view typesHeader() { return view(types); }
std::string_view modelHeader() { return view(model); }

} // namespace tcc::embedded
