#pragma once

#include "runtime/support/Bytes.h"
#include "runtime/support/DType.h"

#include <string>

namespace tcc {

/// Memory that other processes can map. It has no name in any file system, so nothing is left
/// behind however the processes end: a handle leads to it through a process that holds it open.
class SharedMemory {
public:
  static std::shared_ptr<SharedMemory> create(DType type, std::string_view content);
  static std::shared_ptr<SharedMemory> attach(std::string_view handle);

  explicit SharedMemory(int descriptor) : descriptor(descriptor) {}
  SharedMemory(const SharedMemory &) = delete;
  SharedMemory &operator=(const SharedMemory &) = delete;
  ~SharedMemory();

  DType dtype() const { return type; }
  const Bytes &bytes() const { return mapping; }
  const std::string &handle() const { return handleText; }

private:
  void map(DType elementType, size_t size, const std::string &name);

  int descriptor;
  DType type = DType::U8;
  Bytes mapping;
  std::string handleText;
};

} // namespace tcc
