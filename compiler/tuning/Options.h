#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace tcc {

struct TuningOptions {
  /// The file of choices: what to repeat, or with `search` where to save them. Empty for neither.
  std::string file;
  bool search = false;
  std::function<void(int64_t done, int64_t total)> showProgress = [](int64_t, int64_t) {};
};

} // namespace tcc
