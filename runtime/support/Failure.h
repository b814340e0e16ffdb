#pragma once

#include "runtime/support/Error.h"
#include "tcc/types.h"

#include <string>
#include <string_view>

namespace tcc {

/// An Error that says which status the C API returns for it. A plain Error is an invalid argument.
class Failure : public Error {
public:
  Failure(tcc_status status, const std::string &message) : Error(message), status(status) {}

  tcc_status status;
};

/// A Failure whose message starts with the name of a file.
class FileError : public Failure {
public:
  FileError(std::string_view file, std::string_view cause, tcc_status status = TCC_ERROR_FILE);
};

/// The system's description of `errno`.
std::string systemErrorText();

/// Calls `body`, and puts the name of `file` before any Error that does not yet name a file.
template <typename Body>
auto inFile(std::string_view file, const Body &body) {
  try {
    return body();
  } catch (const FileError &) {
    throw;
  } catch (const Failure &failure) {
    throw FileError(file, failure.what(), failure.status);
  } catch (const Error &error) {
    throw FileError(file, error.what());
  } catch (const std::bad_alloc &) {
    throw FileError(file, "out of memory", TCC_ERROR_OUT_OF_MEMORY);
  }
}

} // namespace tcc
