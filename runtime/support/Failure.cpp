#include "runtime/support/Failure.h"

#include "runtime/support/Text.h"

#include <cerrno>
#include <system_error>

namespace tcc {

FileError::FileError(std::string_view file, std::string_view cause, tcc_status status)
    : Failure(status, printable(file) + ": " + std::string(cause)) {}

std::string systemErrorText() { return std::generic_category().message(errno); }

} // namespace tcc
