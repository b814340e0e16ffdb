#include "runtime/support/InputFile.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace tcc {

/// Below this, copying is quicker; and a process may only have about 65,000 mappings.
static constexpr uint64_t smallestMapping = 256 << 10;

struct InputFile::Source {
  std::string name;
  Bytes content;
  int descriptor = -1;

  ~Source() {
    if (descriptor >= 0)
      close(descriptor);
  }
};

InputFile InputFile::open(const std::string &path) {
  auto source = std::make_shared<Source>();
  source->name = path;
  // Without O_NONBLOCK, opening a named pipe waits for a writer.
  source->descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  struct stat status;
  if (source->descriptor < 0 || fstat(source->descriptor, &status) != 0)
    throw FileError(path, "cannot open: " + systemErrorText());
  if (S_ISDIR(status.st_mode))
    throw FileError(path, "is a folder, not a file");
  if (!S_ISREG(status.st_mode))
    throw FileError(path, "is a pipe or a device; save its content to a file first");
  InputFile file;
  file.source = std::move(source);
  file.length = status.st_size;
  return file;
}

InputFile::InputFile(std::string name, Bytes content) : length(content.size()) {
  auto memory = std::make_shared<Source>();
  memory->name = std::move(name);
  memory->content = std::move(content);
  source = std::move(memory);
}

const std::string &InputFile::name() const { return source->name; }

void InputFile::checkRange(uint64_t offset, uint64_t size) const {
  if (offset > length || size > length - offset)
    throw FileError(name(), "truncated or damaged: it needs " + countedNoun(size, "byte") +
                                " at offset " + std::to_string(start + offset) +
                                ", but the data ends at " + std::to_string(start + length) +
                                "; copy or download it again");
}

void InputFile::read(uint64_t offset, uint64_t size, void *out) const {
  checkRange(offset, size);
  if (source->descriptor < 0) {
    if (size > 0)
      std::memcpy(out, source->content.data() + start + offset, size);
    return;
  }
  for (uint64_t done = 0; done < size;) {
    const ssize_t count = pread(source->descriptor, static_cast<char *>(out) + done, size - done,
                                static_cast<off_t>(start + offset + done));
    if (count > 0)
      done += count;
    else if (count == 0)
      throw FileError(name(), "was truncated while it was open");
    else if (errno != EINTR)
      throw FileError(name(), "cannot read: " + systemErrorText());
  }
}

std::string InputFile::head(uint64_t size) const {
  std::string text(std::min(size, length), '\0');
  read(0, text.size(), text.data());
  return text;
}

Bytes InputFile::load(uint64_t offset, uint64_t size, uint64_t alignment) const {
  checkRange(offset, size);
  const uint64_t position = start + offset;
  struct stat status;
  // Touching a mapping beyond the end of a file that has shrunk raises a signal.
  if (source->descriptor >= 0 && size >= smallestMapping && position % alignment == 0 &&
      fstat(source->descriptor, &status) == 0 && position + size <= status.st_size) {
    const uint64_t lead = position % sysconf(_SC_PAGESIZE);
    void *address = mmap(nullptr, lead + size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_NORESERVE,
                         source->descriptor, static_cast<off_t>(position - lead));
    if (address != MAP_FAILED)
      return Bytes::adoptMapping(address, lead + size).slice(lead, size);
  }
  Bytes copy = inFile(name(), [&] { return Bytes::allocate(size); });
  read(offset, size, copy.data());
  return copy;
}

InputFile InputFile::slice(uint64_t offset, uint64_t size) const {
  checkRange(offset, size);
  InputFile part = *this;
  part.start += offset;
  part.length = size;
  return part;
}

std::string pathBeside(const std::string &file, std::string_view relative) {
  const std::filesystem::path path = std::filesystem::path(relative).lexically_normal();
  if (path.empty() || path.is_absolute() || *path.begin() == ".." ||
      relative.find('\0') != std::string_view::npos)
    throw FileError(file, "refers to " + quote(relative) + ", which is outside its folder");
  return std::filesystem::path(file).parent_path() / path;
}

} // namespace tcc
