#include "runtime/support/CApi.h"

#include "tcc/error.h"

namespace tcc::capi {
namespace {

thread_local std::string lastMessage;
thread_local const char *lastError = "";

tcc_status record(tcc_status status, const char *message) noexcept {
  try {
    lastMessage = message;
    lastError = lastMessage.c_str();
  } catch (const std::bad_alloc &) {
    lastError = "out of memory";
  }
  return status;
}

} // namespace

tcc_status recordCurrentException() noexcept {
  try {
    throw;
  } catch (const Failure &failure) {
    return record(failure.status, failure.what());
  } catch (const Error &error) {
    return record(TCC_ERROR_INVALID_ARGUMENT, error.what());
  } catch (const std::bad_alloc &) {
    return record(TCC_ERROR_OUT_OF_MEMORY, "out of memory");
  } catch (const std::exception &error) {
    return record(TCC_ERROR_INTERNAL, error.what());
  } catch (...) {
    return record(TCC_ERROR_INTERNAL, "an unknown exception");
  }
}

DType checkedDType(tcc_dtype dtype) {
  if (dtype < TCC_BOOL || dtype > TCC_F64)
    throw Error(std::to_string(dtype) + " is not an element type");
  return static_cast<DType>(dtype);
}

} // namespace tcc::capi

const char *tcc_last_error() { return tcc::capi::lastError; }
