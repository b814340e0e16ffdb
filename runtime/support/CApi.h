#pragma once

#include "runtime/support/DType.h"
#include "runtime/support/Failure.h"

/// What every function of the C API needs: no exception leaves it, and no argument is trusted.
namespace tcc::capi {

/// Keeps the exception being handled for `tcc_last_error`, and returns its status.
tcc_status recordCurrentException() noexcept;

template <typename Body>
tcc_status guard(const Body &body) noexcept {
  try {
    body();
    return TCC_OK;
  } catch (...) {
    return recordCurrentException();
  }
}

/// Returns `pointer`, or throws if the argument called `name` is null.
template <typename T>
T *required(T *pointer, const char *name) {
  if (!pointer)
    throw Error(std::string("the argument '") + name + "' is null");
  return pointer;
}

/// As `required`, but an empty array may be null.
template <typename T>
T *requiredArray(T *pointer, int64_t count, const char *name) {
  return count == 0 ? pointer : required(pointer, name);
}

/// Stores what `make` returns in `*out`, or null if it throws.
template <typename T, typename Make>
tcc_status create(T **out, const Make &make) noexcept {
  return guard([&] {
    *required(out, "out") = nullptr;
    *out = make();
  });
}

DType checkedDType(tcc_dtype dtype);

} // namespace tcc::capi
