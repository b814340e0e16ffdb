#pragma once

#include <stdint.h>

/// The tightest quota, in CPUs rounded up, of the groups that the file `membership` names in the
/// hierarchy at `root`; INT32_MAX without one.
int32_t tccCgroupCpus(const char *membership, const char *root);
