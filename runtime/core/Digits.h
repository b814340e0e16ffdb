#pragma once

#include <stdint.h>

/// Reads the decimal digits at `*text` and moves past them. Gives -1 for none or too many. Not
/// strtol, which newer headers rename to a symbol that older C libraries lack.
static inline int64_t tccParseDigits(const char **text) {
  int64_t value = 0;
  int digits = 0;
  for (; **text >= '0' && **text <= '9'; ++*text) {
    if (++digits > 18)
      return -1;
    value = value * 10 + (**text - '0');
  }
  return digits ? value : -1;
}
