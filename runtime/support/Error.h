#pragma once

#include <stdexcept>

namespace tcc {

/// Bad input or a failed job, with a message for the user. It is never thrown through LLVM or
/// MLIR, which are built without exceptions, nor through the C API.
class Error : public std::runtime_error {
public:
  using std::runtime_error::runtime_error;
};

} // namespace tcc
