#include "runtime/support/Limits.h"

#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <charconv>
#include <cstdlib>
#include <cstring>

namespace tcc::limits {

static constexpr const char *allowanceVariable = "TCC_MAX_EXPANDED_MB";

/// The size to which anything may grow, whatever its ratio.
static uint64_t allowance(Content content) {
  uint32_t megabytes = content == Content::Document ? 32 : 1024;
  if (const char *text = std::getenv(allowanceVariable); text && *text) {
    const char *end = text + std::strlen(text);
    if (auto [stop, error] = std::from_chars(text, end, megabytes);
        stop != end || error != std::errc())
      throw Error(std::string(allowanceVariable) + " must be a number of megabytes, not " +
                  quote(text));
  }
  return uint64_t{megabytes} << 20;
}

void checkExpansion(uint64_t stored, uint64_t expanded, Content content, std::string_view what) {
  if (expanded / expansionRatio <= stored || expanded <= allowance(content))
    return;
  throw Error(std::string(what) + " would grow from " + formatBytes(stored) + " to " +
              formatBytes(expanded) +
              ", as a decompression bomb does; if you trust the file, set " + allowanceVariable +
              "=" + std::to_string((expanded >> 20) + 1));
}

} // namespace tcc::limits
