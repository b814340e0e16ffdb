#include "runtime/model/ModelNote.h"

#include "runtime/core/Note.h"
#include "runtime/support/Failure.h"
#include "tcc/model.h"

#include <ar.h>
#include <charconv>
#include <cstring>
#include <elf.h>
#include <vector>

namespace tcc {
namespace {

#ifdef __aarch64__
constexpr int ownMachine = EM_AARCH64;
#else
constexpr int ownMachine = EM_X86_64;
#endif

template <typename T>
T readAt(const InputFile &file, uint64_t offset) {
  T value;
  file.read(offset, sizeof value, &value);
  return value;
}

void collectNotes(const InputFile &area, ModelNote::Container container, bool isNative,
                  std::vector<ModelNote> &notes) {
  auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  for (uint64_t at = 0; at + sizeof(Elf64_Nhdr) <= area.size();) {
    auto header = readAt<Elf64_Nhdr>(area, at);
    uint64_t owner = at + sizeof header, content = owner + padded(header.n_namesz);
    at = content + padded(header.n_descsz);
    if (at > area.size())
      return;
    if (area.slice(owner, header.n_namesz).loadAll().view() !=
        std::string_view(TCC_NOTE_OWNER, sizeof TCC_NOTE_OWNER))
      continue;
    if (header.n_type != TCC_MODEL_ABI_VERSION)
      throw FileError(area.name(),
                      "the model has ABI version " + std::to_string(header.n_type) +
                          ", and this tcc reads version " + std::to_string(TCC_MODEL_ABI_VERSION) +
                          "; compile it again",
                      TCC_ERROR_VERSION);
    std::string text(area.slice(content, header.n_descsz).loadAll().view());
    std::string name = text.substr(0, text.find('\0'));
    text.resize(text.size() + 1);
    notes.push_back({container, name, text.data() + name.size() + 1, isNative});
  }
}

/// Slicing checks that each part is in the file: the loader would crash on a truncated one.
void collectFromElf(const InputFile &file, ModelNote::Container objectContainer,
                    std::vector<ModelNote> &notes) {
  if (file.head(SELFMAG) != ELFMAG)
    return;
  auto header = readAt<Elf64_Ehdr>(file, 0);
  if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB)
    return;
  uint64_t noteBytes = 0;
  auto collect = [&](const InputFile &area, ModelNote::Container container) {
    // Headers could name one area thousands of times, and have it read for each.
    if ((noteBytes += area.size()) > file.size())
      throw FileError(file.name(), "its notes overlap, so it is damaged; compile it again");
    collectNotes(area, container, header.e_machine == ownMachine, notes);
  };
  for (uint64_t i = 0; header.e_type == ET_DYN && i < header.e_phnum; ++i) {
    auto segment = readAt<Elf64_Phdr>(file, header.e_phoff + i * sizeof(Elf64_Phdr));
    InputFile content = file.slice(segment.p_offset, segment.p_filesz);
    if (segment.p_type == PT_NOTE)
      collect(content, ModelNote::Container::SharedLibrary);
  }
  for (uint64_t i = 0; header.e_type == ET_REL && i < header.e_shnum; ++i) {
    auto section = readAt<Elf64_Shdr>(file, header.e_shoff + i * sizeof(Elf64_Shdr));
    if (section.sh_type == SHT_NOBITS)
      continue;
    InputFile content = file.slice(section.sh_offset, section.sh_size);
    if (section.sh_type == SHT_NOTE)
      collect(content, objectContainer);
  }
}

/// A DLL's headers follow a program for DOS, and an object has only the headers.
void collectFromCoff(const InputFile &file, ModelNote::Container container,
                     std::vector<ModelNote> &notes) {
  struct Header {
    uint16_t machine, sectionCount, unused[6], optionalBytes, flags;
  };
  struct Section {
    char name[8];
    uint32_t loadedBytes, address, bytes, offset, unused[4];
  };
  uint64_t at = 0;
  if (file.head(2) == "MZ") {
    at = readAt<uint32_t>(file, 0x3c) + uint64_t{4};
    container = ModelNote::Container::SharedLibrary;
  } else if (file.head(2) != "\x64\x86") {
    return;
  }
  auto header = readAt<Header>(file, at);
  at += sizeof header + header.optionalBytes;
  for (uint64_t i = 0; i < header.sectionCount; ++i)
    if (auto section = readAt<Section>(file, at + i * sizeof(Section));
        std::string_view(section.name, sizeof section.name) == TCC_NOTE_SHORT_SECTION)
      return collectNotes(file.slice(section.offset, section.bytes), container, false, notes);
}

/// Each section is a kind, a size in groups of seven bits, and for kind 0 a name.
void collectFromWasm(const InputFile &file, std::vector<ModelNote> &notes) {
  if (file.head(4) != std::string_view("\0asm", 4))
    return;
  const std::string name =
      char(strlen(TCC_NOTE_SHORT_SECTION)) + std::string(TCC_NOTE_SHORT_SECTION);
  constexpr int mostSections = 100;
  for (uint64_t at = 8, count = 0; at < file.size() && count < mostSections; ++count) {
    bool isNamed = readAt<uint8_t>(file, at++) == 0;
    uint64_t size = 0;
    for (int shift = 0, byte = 0x80; byte >= 0x80 && shift < 32; shift += 7) {
      byte = readAt<uint8_t>(file, at++);
      size |= uint64_t(byte & 0x7f) << shift;
    }
    if (isNamed && file.slice(at, size).head(name.size()) == name)
      return collectNotes(file.slice(at + name.size(), size - name.size()),
                          ModelNote::Container::SharedLibrary, false, notes);
    at += size;
  }
}

void collectFromCode(const InputFile &file, ModelNote::Container objectContainer,
                     std::vector<ModelNote> &notes) {
  collectFromElf(file, objectContainer, notes);
  collectFromCoff(file, objectContainer, notes);
  collectFromWasm(file, notes);
}

void collectFromArchive(const InputFile &file, std::vector<ModelNote> &notes) {
  for (uint64_t at = SARMAG; at < file.size();) {
    auto header = readAt<ar_hdr>(file, at);
    uint64_t size = 0;
    std::from_chars(header.ar_size, std::end(header.ar_size), size);
    collectFromCode(file.slice(at + sizeof header, size), ModelNote::Container::StaticLibrary,
                    notes);
    at += sizeof header + size + size % 2;
  }
}

} // namespace

ModelNote readModelNote(const InputFile &file) {
  std::vector<ModelNote> notes;
  if (file.head(SARMAG) == ARMAG)
    collectFromArchive(file, notes);
  else
    collectFromCode(file, ModelNote::Container::Object, notes);
  if (notes.empty())
    throw FileError(file.name(), "it holds no model compiled by tcc; make one with "
                                 "'tcc compile MODEL -o model.so'");
  if (notes.size() > 1)
    throw FileError(file.name(),
                    "it holds several models; link it, and use each model's own functions");
  return notes.front();
}

std::vector<const Json *> entriesOf(const Json &summary) {
  std::vector<const Json *> entries = {&summary};
  if (const Json *further = summary.find("further_entries"))
    for (const Json &entry : further->asArray())
      entries.push_back(&entry);
  return entries;
}

} // namespace tcc
