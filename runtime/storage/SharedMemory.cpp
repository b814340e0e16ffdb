#include "runtime/storage/SharedMemory.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <array>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <random>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

// A handle is "tcc1-TYPE-TOKEN:PROCESS:DESCRIPTOR". Its first part is also the memory's name, which
// tells it from whatever else that descriptor may have become since.

namespace tcc {

/// A process that could shrink the memory could crash the others.
static constexpr int seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

[[noreturn]] static void failToShare() {
  throw Failure(TCC_ERROR_SYSTEM, "cannot make shared memory: " + systemErrorText());
}

SharedMemory::~SharedMemory() {
  if (descriptor >= 0)
    close(descriptor);
}

void SharedMemory::map(DType elementType, size_t size, const std::string &name) {
  const size_t mapped = std::max<size_t>(size, 1);
  void *address = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
  if (address == MAP_FAILED)
    failToShare();
  mapping = Bytes::adoptMapping(address, mapped).slice(0, size);
  type = elementType;
  handleText = name + ":" + std::to_string(getpid()) + ":" + std::to_string(descriptor);
}

std::shared_ptr<SharedMemory> SharedMemory::create(DType type, std::string_view content) {
  std::random_device random;
  const std::string name = "tcc1-" + std::string(dtypeName(type)) + "-" +
                           std::to_string(uint64_t{random()} << 32 | random());
  auto memory =
      std::make_shared<SharedMemory>(memfd_create(name.c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  // Reserving the pages turns a shortage into an error here, not a signal at the first write.
  if (memory->descriptor < 0 ||
      (!content.empty() &&
       fallocate(memory->descriptor, 0, 0, static_cast<off_t>(content.size())) != 0) ||
      fcntl(memory->descriptor, F_ADD_SEALS, seals) != 0)
    failToShare();
  memory->map(type, content.size(), name);
  std::copy(content.begin(), content.end(), memory->mapping.data());
  return memory;
}

std::shared_ptr<SharedMemory> SharedMemory::attach(std::string_view handle) {
  std::array<char, 8> typeName{};
  std::array<char, 24> token{};
  std::array<char, 12> process{};
  std::array<char, 12> number{};
  int length = 0;
  std::sscanf(std::string(handle).c_str(), "tcc1-%7[a-z0-9]-%23[0-9]:%11[0-9]:%11[0-9]%n",
              typeName.data(), token.data(), process.data(), number.data(), &length);
  const std::optional<DType> type = parseDType(typeName.data());
  if (length != handle.size() || !type)
    throw Error(quote(handle) + " is not the handle of a shared storage");

  const std::string name(handle.substr(0, handle.find(':')));
  auto leadsToMemory = [&](const std::string &link) {
    std::error_code ignored;
    return std::filesystem::read_symlink(link, ignored) == "/memfd:" + name + " (deleted)";
  };
  const std::string link = std::string("/proc/") + process.data() + "/fd/" + number.data();
  auto memory = std::make_shared<SharedMemory>(
      leadsToMemory(link) ? open(link.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK) : -1);
  struct stat status;
  if (memory->descriptor < 0 ||
      !leadsToMemory("/proc/self/fd/" + std::to_string(memory->descriptor)) ||
      (fcntl(memory->descriptor, F_GET_SEALS) & seals) != seals ||
      fstat(memory->descriptor, &status) != 0)
    throw Failure(TCC_ERROR_NOT_FOUND,
                  "cannot attach to " + quote(handle) +
                      ": the process that gave the handle has released the storage, has ended, or "
                      "belongs to another user or container");
  memory->map(*type, status.st_size, name);
  return memory;
}

} // namespace tcc
