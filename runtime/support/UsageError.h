#pragma once

#include "runtime/support/Error.h"

namespace tcc {

/// A mistake in what was asked for, and not in a file. A command exits with 2 for it.
class UsageError : public Error {
public:
  using Error::Error;
};

} // namespace tcc
