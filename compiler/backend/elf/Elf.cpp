#include "compiler/backend/elf/Elf.h"

#include "compiler/backend/elf/FileWriter.h"
#include "compiler/backend/elf/Linker.h"
#include "compiler/target/Architecture.h"
#include "runtime/core/Note.h"
#include "tcc/model.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace tcc {
namespace {

using llvm::GlobalValue;
using llvm::GlobalVariable;

constexpr ElfMachine machines[] = {
    {"x86_64", "EM_X86_64", 4096, llvm::VersionTuple(2, 2, 5), true},
    {"aarch64", "EM_AARCH64", 65536, llvm::VersionTuple(2, 17), false}};

class Elf : public ObjectFormat {
  void placeWeights(GlobalVariable &weights, const Target &target) const override {
    weights.setSection(weightsSection);
    if (ElfMachine::of(target).hasLargeSections)
      weights.setCodeModel(llvm::CodeModel::Large);
  }

  void addNote(llvm::Module &module, const std::string &content) const override {
    std::string bytes;
    llvm::raw_string_ostream out(bytes);
    static_assert(sizeof TCC_NOTE_OWNER == 4, "the owner needs no padding");
    for (size_t word : {sizeof TCC_NOTE_OWNER, content.size(), size_t{TCC_MODEL_ABI_VERSION}})
      llvm::support::endian::write<uint32_t>(out, word, llvm::endianness::little);
    out << TCC_NOTE_OWNER << '\0' << content;
    out.write_zeros(llvm::offsetToAlignment(content.size(), llvm::Align(4)));

    llvm::Constant *value =
        llvm::ConstantDataArray::getString(module.getContext(), bytes, /*AddNull=*/false);
    auto *note = new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                    GlobalValue::PrivateLinkage, value, "note");
    note->setSection(TCC_NOTE_SECTION);
    note->setAlignment(llvm::Align(4));
    llvm::appendToCompilerUsed(module, {note});
  }

  void write(const std::vector<std::string> &objects, const std::vector<std::string> &libcFunctions,
             const Weights &weights, const Target &target, LibraryKind kind,
             OutputFile &file) const override {
    std::string linked = linkObjects(objects, libcFunctions, target, kind == LibraryKind::Shared);
    (kind == LibraryKind::Archive ? writeArchive : writeElfFile)(std::move(linked), weights,
                                                                 ElfMachine::of(target), file);
  }
};

} // namespace

const ElfMachine &ElfMachine::of(const Target &target) {
  return *std::ranges::find(machines, target.architecture->names().triple,
                            &ElfMachine::architecture);
}

const ObjectFormat &elfFormat() {
  static const Elf format;
  return format;
}

} // namespace tcc
