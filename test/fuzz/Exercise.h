#pragma once

#include "runtime/io/TensorFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Json.h"
#include "runtime/support/Text.h"

#include <cstdlib>

namespace tcc::fuzz {

/// An Error is the right answer to bad input. Anything else that is thrown ends the run.
template <typename Body>
bool attempt(const Body &body) {
  try {
    body();
    return true;
  } catch (const Error &) {
    return false;
  }
}

inline void require(bool condition) {
  if (!condition)
    std::abort();
}

/// The bytes of the first and the last elements.
inline std::string edgesOf(const Tensor &tensor) {
  const int64_t count = std::min<int64_t>(tensor.size(), 256);
  const int64_t size = count * elementSize(tensor.dtype());
  const Bytes bytes = Bytes::allocate(2 * size);
  tensor.read(0, count, tensor.dtype(), bytes.data());
  tensor.read(tensor.size() - count, count, tensor.dtype(), bytes.data() + size);
  return std::string(bytes.view());
}

/// Reads the tensors in both ways, which must agree, and checks that their names stay text.
inline void exercise(const TensorFile &file) {
  constexpr size_t mostTensors = 32;
  for (size_t i = 0; i < std::min(file.tensors().size(), mostTensors); ++i) {
    const TensorEntry &entry = file.tensors()[i];
    require(isUtf8(printable(entry.name)));
    const std::string parsed = Json::parse(jsonString(entry.name)).asString();
    require(parsed == entry.name || !isUtf8(entry.name));
    attempt([&] { require(edgesOf(entry.load()) == edgesOf(entry.loadAlone())); });
  }
}

} // namespace tcc::fuzz
