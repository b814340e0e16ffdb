#include "runtime/core/linux/Cgroup.h"

#include "runtime/core/Digits.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { TextBytes = 4096 };

/// Leaves `text` empty if the file cannot be read.
static void readText(const char *folder, const char *name, char *text, size_t capacity) {
  char path[TextBytes];
  text[0] = 0;
  if (snprintf(path, sizeof path, "%s%s", folder, name) >= (int)sizeof path)
    return;
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0)
    return;
  ssize_t count = read(file, text, capacity - 1);
  text[count > 0 ? count : 0] = 0;
  close(file);
}

static int32_t groupCpus(const char *folder, bool unified) {
  char text[64];
  const char *cursor = text;
  readText(folder, unified ? "/cpu.max" : "/cpu.cfs_quota_us", text, sizeof text);
  int64_t quota = tccParseDigits(&cursor);
  if (quota <= 0)
    return INT32_MAX;
  if (!unified) {
    readText(folder, "/cpu.cfs_period_us", text, sizeof text);
    cursor = text;
  } else if (*cursor == ' ') {
    ++cursor;
  }
  int64_t period = tccParseDigits(&cursor);
  if (period <= 0 || quota / period >= INT32_MAX)
    return INT32_MAX;
  return (int32_t)((quota + period - 1) / period);
}

/// A quota on any ancestor applies too. In a container the group's own folder is often the root.
static int32_t lineageCpus(const char *root, const char *group, bool unified) {
  char folder[TextBytes];
  if (snprintf(folder, sizeof folder, "%s%s%s", root, unified ? "" : "/cpu", group) >=
      (int)sizeof folder)
    return INT32_MAX;
  int32_t cpus = INT32_MAX;
  for (;;) {
    int32_t own = groupCpus(folder, unified);
    cpus = own < cpus ? own : cpus;
    char *slash = strrchr(folder + strlen(root), '/');
    if (!slash)
      return cpus;
    *slash = 0;
  }
}

static bool listsCpuController(const char *controllers) {
  for (const char *at = controllers; (at = strstr(at, "cpu")); at += 3)
    if ((at == controllers || at[-1] == ',') && (at[3] == ',' || !at[3]))
      return true;
  return false;
}

int32_t tccCgroupCpus(const char *membership, const char *root) {
  char text[TextBytes];
  readText(membership, "", text, sizeof text);
  int32_t cpus = INT32_MAX;
  // Each line is ID:CONTROLLERS:GROUP, with no controllers for the unified hierarchy.
  for (char *line = text, *end; (end = strchr(line, '\n')); line = end + 1) {
    *end = 0;
    char *controllers = strchr(line, ':');
    char *group = controllers ? strchr(++controllers, ':') : NULL;
    if (!group)
      continue;
    *group++ = 0;
    if (*controllers && !listsCpuController(controllers))
      continue;
    int32_t own = lineageCpus(root, group, !*controllers);
    cpus = own < cpus ? own : cpus;
  }
  return cpus;
}
