#include "compiler/backend/elf/FileWriter.h"

#include "runtime/support/OutputFile.h"

#include "llvm/Object/ELF.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"

namespace tcc {
namespace {

using Elf = llvm::object::ELF64LEFile;

/// Pads `linked` to where the weights start, and points its headers there.
void makeRoomForWeights(std::string &linked, const Weights &weights, uint64_t page) {
  Elf elf = llvm::cantFail(Elf::create(linked));
  const auto *found = llvm::find_if(llvm::cantFail(elf.sections()), [&](const Elf::Elf_Shdr &s) {
    return llvm::cantFail(elf.getSectionName(s)) == llvm::StringRef(weightsSection);
  });
  auto &section = const_cast<Elf::Elf_Shdr &>(*found);
  assert(section.sh_size == weightsAlignment && "the section holds the stand-in alone");
  uint64_t offset = llvm::alignTo(linked.size(), page, section.sh_addr % page);
  section.sh_offset = offset;
  section.sh_size = weights.paddedBytes();

  for (const Elf::Elf_Phdr &header : llvm::cantFail(elf.program_headers())) {
    if (header.p_type != llvm::ELF::PT_LOAD || header.p_vaddr + header.p_memsz <= section.sh_addr)
      continue;
    assert(header.p_vaddr == section.sh_addr && "the weights have the last segment to themselves");
    auto &segment = const_cast<Elf::Elf_Phdr &>(header);
    segment.p_offset = offset;
    segment.p_filesz = weights.paddedBytes();
    segment.p_memsz = weights.paddedBytes();
  }
  linked.resize(offset);
}

std::vector<std::string> exportedSymbols(const std::string &object) {
  Elf elf = llvm::cantFail(Elf::create(object));
  std::vector<std::string> names;
  for (const Elf::Elf_Shdr &section : llvm::cantFail(elf.sections())) {
    if (section.sh_type != llvm::ELF::SHT_SYMTAB)
      continue;
    llvm::StringRef strings = llvm::cantFail(elf.getStringTableForSymtab(section));
    for (const Elf::Elf_Sym &symbol : llvm::cantFail(elf.symbols(&section)))
      if (symbol.isExternal() && symbol.isDefined() &&
          symbol.getVisibility() == llvm::ELF::STV_DEFAULT)
        names.push_back(llvm::cantFail(symbol.getName(strings)).str());
  }
  return names;
}

std::string memberHeader(llvm::StringRef name, uint64_t size) {
  return llvm::formatv("{0,-16}{1,-12}{1,-6}{1,-6}{2,-8}{3,-10}`\n", name, 0, 644, size);
}

} // namespace

void writeElfFile(std::string linked, const Weights &weights, const ElfMachine &machine,
                  OutputFile &file) {
  makeRoomForWeights(linked, weights, machine.pageBytes);
  file.write(linked);
  appendWeights(weights, file);
}

// LLVM's archive writer would need the whole member in memory.
void writeArchive(std::string object, const Weights &weights, const ElfMachine &machine,
                  OutputFile &file) {
  constexpr llvm::StringLiteral magic = "!<arch>\n";
  std::vector<std::string> symbols = exportedSymbols(object);
  std::string names;
  for (const std::string &symbol : symbols)
    names += symbol + '\0';
  names.resize(llvm::alignTo(names.size(), 2));
  uint64_t indexBytes = 4 * (1 + symbols.size()) + names.size();
  std::string indexHeader = memberHeader("/", indexBytes);
  makeRoomForWeights(object, weights, machine.pageBytes);

  std::string head;
  llvm::raw_string_ostream out(head);
  llvm::support::endian::Writer words(out, llvm::endianness::big);
  out << magic << indexHeader;
  words.write<uint32_t>(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i)
    words.write<uint32_t>(magic.size() + indexHeader.size() + indexBytes);
  out << names << memberHeader("model.o/", object.size() + weights.paddedBytes()) << object;
  file.write(head);
  appendWeights(weights, file);
}

} // namespace tcc
