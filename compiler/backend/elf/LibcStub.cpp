#include "compiler/backend/elf/LibcStub.h"

#include "compiler/backend/elf/Elf.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/Object/ELF.h"
#include "llvm/ObjectYAML/yaml2obj.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/VersionTuple.h"
#include "llvm/Support/YAMLTraits.h"

namespace tcc {
namespace {

using llvm::formatv;
using llvm::VersionTuple;

/// A function has the version of the architecture's first glibc, unless it came or changed later.
std::string versionOf(llvm::StringRef function, const Target &target) {
  const VersionTuple first = ElfMachine::of(target).firstGlibc;
  const VersionTuple changed = llvm::StringSwitch<VersionTuple>(function)
                                   .Case("sched_getaffinity", VersionTuple(2, 3, 4))
                                   .Case("memcpy", VersionTuple(2, 14))
                                   .Cases({"aligned_alloc", "getauxval"}, VersionTuple(2, 16))
                                   .Case("clock_gettime", VersionTuple(2, 17))
                                   .Case("pthread_sigmask", VersionTuple(2, 32))
                                   .Case("fstat", VersionTuple(2, 33))
                                   .Cases({"dladdr", "dlsym", "pthread_create", "pthread_join",
                                           "pthread_once", "pthread_setaffinity_np"},
                                          VersionTuple(2, 34))
                                   .Default(first);
  return "GLIBC_" + std::max(first, changed).getAsString();
}

constexpr const char *layout = R"(--- !ELF
FileHeader: {{Class: ELFCLASS64, Data: ELFDATA2LSB, Type: ET_DYN, Machine: {0}}
Sections:
  - {{Name: .text, Type: SHT_PROGBITS}
  - {{Name: .gnu.version, Type: SHT_GNU_versym, AddressAlign: 2, Entries: [0{1}]}
  - Name: .gnu.version_d
    Type: SHT_GNU_verdef
    AddressAlign: 4
    Entries:
{2}
DynamicSymbols:
{3})";

} // namespace

std::string libcStub(const std::vector<std::string> &functions, const Target &target) {
  // Versions are numbered from 1, which stands for the library itself.
  std::vector<std::string> versions = {libcName};
  std::string numbers, definitions, symbols;
  for (const std::string &function : functions) {
    const std::string version = versionOf(function, target);
    if (!llvm::is_contained(versions, version))
      versions.push_back(version);
    numbers += formatv(", {0}", llvm::find(versions, version) - versions.begin() + 1);
    symbols += formatv("  - {{Name: {0}, Type: STT_FUNC, Binding: STB_GLOBAL, Section: .text}\n",
                       function);
  }
  for (auto [i, version] : llvm::enumerate(versions))
    definitions += formatv("      - {{VersionNdx: {0}, Hash: {1}, Names: [{2}]}\n", i + 1,
                           llvm::object::hashSysV(version), version);

  const std::string text =
      formatv(layout, ElfMachine::of(target).name, numbers, definitions, symbols);
  llvm::yaml::Input input(text);
  std::string stub, problem;
  llvm::raw_string_ostream out(stub);
  if (!llvm::yaml::convertYAML(input, out, [&](const llvm::Twine &why) { problem = why.str(); }))
    throw Error("internal error: " + problem);
  return stub;
}

} // namespace tcc
