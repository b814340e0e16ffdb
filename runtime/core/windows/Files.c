#include "runtime/core/System.h"

#include <stdlib.h>
#include <windows.h>

enum { LongestPath = 32768 };

static uint64_t joined(DWORD high, DWORD low) { return (uint64_t)high << 32 | low; }

/// Opens `name`, after the first `folderLength` characters of `path`.
static bool openIn(WCHAR *path, DWORD folderLength, const char *name, TccFile *file) {
  if (!MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, name, -1, path + folderLength,
                           (int)(LongestPath - folderLength)))
    return false;
  HANDLE handle = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
  if (handle == INVALID_HANDLE_VALUE)
    return false;
  BY_HANDLE_FILE_INFORMATION facts;
  if (GetFileType(handle) != FILE_TYPE_DISK || !GetFileInformationByHandle(handle, &facts)) {
    CloseHandle(handle);
    return false;
  }
  *file = (TccFile){
      (intptr_t)handle,
      joined(facts.nFileSizeHigh, facts.nFileSizeLow),
      {facts.dwVolumeSerialNumber, joined(facts.nFileIndexHigh, facts.nFileIndexLow),
       joined(facts.ftLastWriteTime.dwHighDateTime, facts.ftLastWriteTime.dwLowDateTime)}};
  return true;
}

bool tccOpenFile(const char *path, TccFile *file) {
  WCHAR *wide = malloc(LongestPath * sizeof *wide);
  bool opened = wide && openIn(wide, 0, path, file);
  free(wide);
  return opened;
}

bool tccOpenBesideCode(const char *name, TccFile *file) {
  HMODULE module;
  if (!GetModuleHandleExA(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                              GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                          name, &module))
    return false;
  WCHAR *path = malloc(LongestPath * sizeof *path);
  DWORD length = path ? GetModuleFileNameW(module, path, LongestPath) : 0;
  while (length && path[length - 1] != L'\\')
    --length;
  bool opened = length && openIn(path, length, name, file);
  free(path);
  return opened;
}

void tccCloseFile(const TccFile *file) { CloseHandle((HANDLE)file->handle); }

bool tccReadStart(const TccFile *file, void *into, uint32_t bytes) {
  OVERLAPPED start = {0};
  DWORD count = 0;
  return ReadFile((HANDLE)file->handle, into, bytes, &count, &start) && count == bytes;
}

char *tccMapFile(const TccFile *file) {
  HANDLE mapping = CreateFileMappingW((HANDLE)file->handle, NULL, PAGE_READONLY, 0, 0, NULL);
  if (!mapping)
    return NULL;
  char *view = MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(mapping);
  return view;
}

void tccUnmapFile(char *mapping, uint64_t bytes) { UnmapViewOfFile(mapping); }
