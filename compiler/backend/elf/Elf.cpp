#include "compiler/backend/elf/Elf.h"

#include "compiler/backend/Header.h"
#include "compiler/backend/Linking.h"
#include "compiler/backend/elf/LibcStub.h"
#include "runtime/core/Note.h"

#include "llvm/IR/GlobalVariable.h"
#include "llvm/Object/ELF.h"
#include "llvm/Support/FormatVariadic.h"

LLD_HAS_DRIVER(elf)

namespace tcc {
namespace {

constexpr ElfMachine machines[] = {
    {"x86_64-linux-gnu", "EM_X86_64", 4096, llvm::VersionTuple(2, 2, 5), true},
    {"aarch64-linux-gnu", "EM_AARCH64", 65536, llvm::VersionTuple(2, 17), false}};

/// On x86-64 this is large data, which linkers keep out of the way of 32-bit offsets.
constexpr llvm::StringLiteral weightsSection = ".lrodata";

std::string link(const Linkable &code, const Target &target) {
  TemporaryFolder folder;
  std::vector<std::string> inputs = writeObjects(code.objects, folder);
  // Found through -l, the stub is needed by its name and not by its path.
  folder.write(libcName, libcStub(code.libcImports, target));
  std::string output = folder.pathOf("output");
  // The weights come last, where they can grow.
  std::string script = folder.write(
      "weights.lds",
      llvm::formatv("SECTIONS {{ {0} : {{ KEEP(*({0})) } } INSERT AFTER .bss;", weightsSection)
          .str());
  auto run = [&](std::vector<std::string> options) {
    options.insert(options.begin(), {"ld.lld", "--threads=1", "-o", output});
    runLld({lld::Gnu, &lld::elf::link}, options, inputs);
  };

  // An object is linked as a library too, since only that reports undefined symbols.
  run({"-shared", "--no-undefined", "-Bsymbolic", "--eh-frame-hdr", "-z", "now", "-z",
       "noexecstack", "-T", script, "-L" + folder.pathOf(""), std::string("-l:") + libcName});
  if (code.kind != LibraryKind::Shared)
    run({"--relocatable"});
  return readLinked(output);
}

/// Pads `linked` to where the weights start, and points its headers there. They then stream to the
/// end of the file, so no tool ever copies them.
void makeRoomForWeights(std::string &linked, const Weights &weights, uint64_t page) {
  using File = llvm::object::ELF64LEFile;
  File elf = llvm::cantFail(File::create(linked));
  const auto *found = llvm::find_if(llvm::cantFail(elf.sections()), [&](const File::Elf_Shdr &s) {
    return llvm::cantFail(elf.getSectionName(s)) == weightsSection;
  });
  auto &section = const_cast<File::Elf_Shdr &>(*found);
  assert(section.sh_size == weightsAlignment && "the section holds the stand-in alone");
  uint64_t offset = llvm::alignTo(linked.size(), page, section.sh_addr % page);
  section.sh_offset = offset;
  section.sh_size = weights.paddedBytes();

  for (const File::Elf_Phdr &header : llvm::cantFail(elf.program_headers())) {
    if (header.p_type != llvm::ELF::PT_LOAD || header.p_vaddr + header.p_memsz <= section.sh_addr)
      continue;
    assert(header.p_vaddr == section.sh_addr && "the weights have the last segment to themselves");
    auto &segment = const_cast<File::Elf_Phdr &>(header);
    segment.p_offset = offset;
    segment.p_filesz = weights.paddedBytes();
    segment.p_memsz = weights.paddedBytes();
  }
  linked.resize(offset);
}

class Elf : public ObjectFormat {
  std::vector<llvm::StringRef> extensions() const override { return {".so", ".o", ".a"}; }

  /// Beyond this, a program that links the model would overflow its 32-bit offsets.
  int64_t mostEmbeddedBytes() const override { return 2'000'000'000; }

  llvm::Constant *defineWeights(llvm::Module &runtime, const Target &target) const override {
    llvm::GlobalVariable *weights = defineStandIn(runtime, weightsSection);
    if (ElfMachine::of(target).hasLargeSections)
      weights->setCodeModel(llvm::CodeModel::Large);
    return weights;
  }

  void finishRuntime(llvm::Module &runtime, const std::string &note,
                     const EmittedModel &) const override {
    addSection(runtime, TCC_NOTE_SECTION, note);
  }

  void write(Linkable code, const EmittedModel &model, ModelFiles &files) const override {
    files.add(".h").write(generateHeader(model));
    std::string linked = link(code, model.target);
    makeRoomForWeights(linked, code.weights, ElfMachine::of(model.target).pageBytes);
    writeWithWeights(linked, code, files.library());
  }
};

} // namespace

const ElfMachine &ElfMachine::of(const Target &target) {
  return *std::ranges::find(machines, target.platform->name, &ElfMachine::platform);
}

const ObjectFormat &elfFormat() {
  static const Elf format;
  return format;
}

} // namespace tcc
