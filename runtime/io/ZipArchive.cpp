#include "runtime/io/ZipArchive.h"

#include "runtime/support/Crc.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <mutex>
#include <unordered_map>
#include <zip.h>

namespace tcc {

/// libzip, reading from an InputFile. It serves one thread at a time.
class ZipArchive::Reader {
public:
  explicit Reader(InputFile input) : file(std::move(input)) {
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_function_create(serve, this, &error);
    if (source)
      archive.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
    if (!archive) {
      zip_source_free(source);
      const std::string cause = zip_error_code_zip(&error) == ZIP_ER_NOZIP
                                    ? "the directory at its end is missing"
                                    : zip_error_strerror(&error);
      zip_error_fini(&error);
      throw FileError(file.name(), "the zip archive is truncated or damaged (" + cause +
                                       "); copy or download it again");
    }
    listEntries();
  }

  /// libzip has no call for where an entry's data starts, but that is where it reads first.
  uint64_t dataOffset(const Entry &entry) {
    char firstByte = 0;
    const std::lock_guard lock(mutex);
    readLocked(entry, &firstByte, 1);
    return lastReadOffset;
  }

  void read(const Entry &entry, char *out, uint64_t size) {
    const std::lock_guard lock(mutex);
    readLocked(entry, out, size);
  }

  void checkCrc(const Entry &entry, uint32_t crc) const {
    if (crc != entry.crc)
      failIn(entry, "has a wrong CRC, so the file is damaged; copy or download it again");
  }

  const InputFile file;
  std::vector<Entry> entries;
  std::unordered_map<std::string_view, const Entry *> byName;

private:
  [[noreturn]] void failIn(const Entry &entry, const std::string &cause) const {
    throw FileError(file.name(), "the zip entry " + quote(entry.name) + " " + cause);
  }

  void listEntries() {
    const zip_int64_t count = zip_get_num_entries(archive.get(), 0);
    for (zip_int64_t index = 0; index < count; ++index) {
      zip_stat_t status;
      if (zip_stat_index(archive.get(), index, ZIP_FL_ENC_RAW, &status) != 0)
        throw FileError(file.name(), "the zip archive's directory is damaged");
      const Entry entry{status.name,  status.size, status.comp_size,
                        status.index, status.crc,  status.comp_method != ZIP_CM_STORE};
      if (status.encryption_method != ZIP_EM_NONE)
        failIn(entry, "is encrypted; unpack the archive and pack it without a password");
      if (entry.storedSize > file.size() || entry.size > INT64_MAX ||
          (!entry.compressed && entry.size != entry.storedSize))
        failIn(entry, "has a size that the file cannot hold, so the file is truncated or damaged");
      if (!entry.name.ends_with('/'))
        entries.push_back(entry);
    }
    for (const Entry &entry : entries)
      byName[entry.name] = &entry;
  }

  void readLocked(const Entry &entry, char *out, uint64_t size) {
    const std::unique_ptr<zip_file_t, int (*)(zip_file_t *)> stream(
        zip_fopen_index(archive.get(), entry.index, 0), zip_fclose);
    if (!stream)
      failIn(entry, std::string("cannot be read: ") + zip_strerror(archive.get()));
    for (uint64_t done = 0; done < size;) {
      constexpr uint64_t largestRead = 1 << 30;
      const zip_int64_t count =
          zip_fread(stream.get(), out + done, std::min(size - done, largestRead));
      if (count <= 0)
        failIn(entry, std::string("is truncated or damaged: ") +
                          (count < 0 ? zip_file_strerror(stream.get()) : "it ends early"));
      done += count;
    }
  }

  zip_int64_t serveRead(void *out, uint64_t size) noexcept {
    size = std::min(size, file.size() - position);
    try {
      file.read(position, size, out);
    } catch (const std::exception &) {
      zip_error_set(&sourceError, ZIP_ER_READ, EIO);
      return -1;
    }
    lastReadOffset = position;
    position += size;
    return static_cast<zip_int64_t>(size);
  }

  static zip_int64_t serve(void *self, void *data, zip_uint64_t size, zip_source_cmd_t command) {
    Reader &reader = *static_cast<Reader *>(self);
    switch (command) {
    case ZIP_SOURCE_SUPPORTS:
      return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_READ:
      return reader.serveRead(data, size);
    case ZIP_SOURCE_SEEK: {
      const zip_int64_t target = zip_source_seek_compute_offset(reader.position, reader.file.size(),
                                                                data, size, &reader.sourceError);
      if (target < 0)
        return -1;
      reader.position = target;
      return 0;
    }
    case ZIP_SOURCE_TELL:
      return static_cast<zip_int64_t>(reader.position);
    case ZIP_SOURCE_STAT: {
      auto *status = static_cast<zip_stat_t *>(data);
      status->size = reader.file.size();
      status->valid |= ZIP_STAT_SIZE;
      return sizeof(zip_stat_t);
    }
    case ZIP_SOURCE_ERROR:
      return zip_error_to_data(&reader.sourceError, data, size);
    default:
      return 0;
    }
  }

  std::mutex mutex;
  uint64_t position = 0;
  uint64_t lastReadOffset = 0;
  zip_error_t sourceError{};
  std::unique_ptr<zip_t, void (*)(zip_t *)> archive{nullptr, zip_discard};
};

ZipArchive::ZipArchive(InputFile file) : reader(std::make_shared<Reader>(std::move(file))) {}

const InputFile &ZipArchive::file() const { return reader->file; }

ZipArchive ZipArchive::torchRoot() const {
  ZipArchive root = *this;
  size_t shortest = SIZE_MAX;
  for (const Entry &entry : reader->entries) {
    const size_t length = entry.name.rfind('/') + 1;
    const std::string_view base = std::string_view(entry.name).substr(length);
    if (length < shortest && (base == "data.pkl" || base == "archive_format" ||
                              base == "serialized_exported_program.json")) {
      shortest = length;
      root.folder = entry.name.substr(0, length);
    }
  }
  return root;
}

std::vector<std::string> ZipArchive::names() const {
  std::vector<std::string> names;
  for (const Entry &entry : reader->entries)
    if (entry.name.starts_with(folder))
      names.push_back(entry.name.substr(folder.size()));
  return names;
}

const ZipArchive::Entry *ZipArchive::find(std::string_view name) const {
  const auto found = reader->byName.find(folder + std::string(name));
  return found == reader->byName.end() ? nullptr : found->second;
}

const ZipArchive::Entry &ZipArchive::at(std::string_view name) const {
  if (const Entry *entry = find(name))
    return *entry;
  throw FileError(file().name(),
                  "the zip entry " + quote(folder + std::string(name)) + " is missing");
}

Bytes ZipArchive::read(std::string_view name) const {
  const Entry &entry = at(name);
  constexpr auto content = limits::Content::Document;
  return entry.compressed ? extract(entry, content) : open(entry, content).loadAll();
}

InputFile ZipArchive::openUnchecked(const Entry &entry, limits::Content content) const {
  if (entry.compressed)
    return {file().name(), extract(entry, content)};
  return file().slice(entry.size == 0 ? 0 : reader->dataOffset(entry), entry.size);
}

InputFile ZipArchive::open(const Entry &entry, limits::Content content) const {
  const InputFile part = openUnchecked(entry, content);
  if (entry.compressed || entry.crc == 0)
    return part;
  // Read, not mapped, so that checking a large entry takes no memory.
  const Bytes block = Bytes::allocate(std::min<uint64_t>(entry.size, 96 << 10));
  uint32_t crc = 0;
  for (uint64_t done = 0; done < entry.size; done += block.size()) {
    const uint64_t size = std::min<uint64_t>(block.size(), entry.size - done);
    part.read(done, size, block.data());
    crc = updateCrc(crc, {block.data(), size});
  }
  reader->checkCrc(entry, crc);
  return part;
}

Bytes ZipArchive::extract(const Entry &entry, limits::Content content) const {
  return inFile(file().name(), [&] {
    limits::checkExpansion(entry.storedSize, entry.size, content,
                           "the zip entry " + quote(entry.name));
    Bytes bytes = Bytes::allocate(entry.size);
    reader->read(entry, bytes.data(), entry.size);
    if (entry.crc != 0)
      reader->checkCrc(entry, updateCrc(0, bytes.view()));
    return bytes;
  });
}

std::string ZipArchive::head(const Entry &entry, uint64_t size) const {
  std::string text(std::min(size, entry.size), '\0');
  reader->read(entry, text.data(), text.size());
  return text;
}

} // namespace tcc
