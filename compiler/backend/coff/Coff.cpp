#include "compiler/backend/coff/Coff.h"

#include "compiler/backend/Header.h"
#include "compiler/backend/Linking.h"
#include "runtime/core/Note.h"
#include "runtime/support/Error.h"

#include "llvm/IR/Module.h"
#include "llvm/Object/COFF.h"
#include "llvm/Object/COFFImportFile.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

LLD_HAS_DRIVER(coff)

namespace tcc {
namespace {

using namespace llvm::COFF;
using llvm::object::coff_section;

constexpr llvm::StringLiteral weightsSection = ".tccw";
constexpr uint32_t fileAlignment = 512;

/// Windows grows a stack only a page at a time, so a function with a larger frame first calls this
/// with its size in rax. Microsoft's and MinGW's libraries have it under different names.
constexpr const char *stackProbe = R"(
  .text
  .globl "{0}"
"{0}":
  leaq 8(%rsp), %r10
  movq %r10, %r11
  subq %rax, %r11
1:
  subq $4096, %r10
  cmpq %r11, %r10
  cmovbq %r11, %r10
  testb %al, (%r10)
  cmpq %r11, %r10
  jne 1b
  retq
)";

std::string probeName(const EmittedModel &model) { return model.options.name + "..probe"; }

/// The section headers of an object or a DLL, to be changed in place.
class Sections {
public:
  explicit Sections(std::string &bytes)
      : file(llvm::cantFail(llvm::object::COFFObjectFile::create({bytes, "model"}))) {}

  std::span<coff_section> all() {
    return {const_cast<coff_section *>(llvm::cantFail(file->getSection(1))),
            file->getNumberOfSections()};
  }

  coff_section &weights() {
    return *std::ranges::find(all(), weightsSection, [&](const coff_section &section) {
      return llvm::cantFail(file->getSectionName(&section));
    });
  }

private:
  std::unique_ptr<llvm::object::COFFObjectFile> file;
};

void placeContent(coff_section &section, uint32_t offset, uint32_t bytes) {
  section.PointerToRawData = offset;
  section.SizeOfRawData = bytes;
  section.Characteristics &= ~(IMAGE_SCN_CNT_INITIALIZED_DATA | IMAGE_SCN_CNT_UNINITIALIZED_DATA);
  section.Characteristics |=
      offset ? IMAGE_SCN_CNT_INITIALIZED_DATA : IMAGE_SCN_CNT_UNINITIALIZED_DATA;
}

std::string writeImports(const std::string &library, const std::vector<std::string> &functions,
                         const TemporaryFolder &folder) {
  std::vector<llvm::object::COFFShortExport> symbols;
  for (const std::string &function : functions)
    symbols.push_back({.Name = function});
  std::string path = folder.pathOf(library + ".imports");
  if (llvm::Error error = llvm::object::writeImportLibrary(
          library, path, symbols, IMAGE_FILE_MACHINE_AMD64, /*MinGW=*/false))
    throw Error("linking failed: " + llvm::toString(std::move(error)));
  return path;
}

/// The linker sees the weights as zeros of their true size, which take no room in its files.
std::string linkDll(Linkable code, const std::string &name, const TemporaryFolder &folder) {
  placeContent(Sections(code.objects.front()).weights(), 0, code.weights.paddedBytes());
  std::vector<std::string> inputs = writeObjects(code.objects, folder);
  inputs.push_back(writeImports("kernel32.dll", code.systemImports, folder));
  inputs.push_back(writeImports("ucrtbase.dll", code.libcImports, folder));
  for (const std::string &function : code.exports)
    inputs.push_back("/export:" + function);
  // The DLL and its import library record the output's name.
  runLld({lld::WinLink, &lld::coff::link},
         {"lld-link", "/threads:1", "/dll", "/noentry", "/machine:x64", "/nodefaultlib",
          "/lldignoreenv", "/timestamp:0", "/out:" + folder.pathOf(name),
          "/implib:" + folder.pathOf("exports")},
         inputs);
  return readLinked(folder.pathOf(name));
}

/// The file must have its sections in the order of their addresses.
void writeDll(std::string linked, const Weights &weights, OutputFile &file) {
  Sections sections(linked);
  coff_section &own = sections.weights();
  uint32_t start = linked.size(), bytes = llvm::alignTo(weights.paddedBytes(), fileAlignment);
  for (coff_section &later : sections.all()) {
    if (later.VirtualAddress <= own.VirtualAddress || !later.PointerToRawData)
      continue;
    start = std::min<uint32_t>(start, later.PointerToRawData);
    later.PointerToRawData += bytes;
  }
  placeContent(own, start, bytes);
  file.write(std::string_view(linked).substr(0, start));
  appendWeights(weights, file);
  file.write(std::string(bytes - weights.paddedBytes(), '\0'));
  file.write(std::string_view(linked).substr(start));
}

class Coff : public ObjectFormat {
  std::vector<llvm::StringRef> extensions() const override { return {".dll", ".obj", ".lib"}; }

  /// Windows loads no program or DLL of 2 GB.
  int64_t mostEmbeddedBytes() const override { return 1'800'000'000; }

  /// No linker joins such objects into one.
  bool needsOneObject(LibraryKind kind) const override { return kind != LibraryKind::Shared; }

  llvm::Constant *defineWeights(llvm::Module &runtime, const Target &) const override {
    return defineStandIn(runtime, weightsSection);
  }

  void finishRuntime(llvm::Module &runtime, const std::string &note,
                     const EmittedModel &model) const override {
    addSection(runtime, TCC_NOTE_SHORT_SECTION, note);
    runtime.appendModuleInlineAsm(llvm::formatv(stackProbe, probeName(model)).str());
  }

  void adapt(llvm::Function &function, const EmittedModel &model) const override {
    function.addFnAttr("probe-stack", probeName(model));
  }

  void write(Linkable code, const EmittedModel &model, ModelFiles &files) const override {
    files.add(".h").write(generateHeader(model));
    TemporaryFolder folder;
    // An object is linked as a DLL too, since only that reports undefined symbols.
    std::string dll = linkDll(
        code, withExtension(llvm::sys::path::filename(model.options.output), ".dll"), folder);
    if (code.kind == LibraryKind::Shared) {
      files.add(".lib").write(readLinked(folder.pathOf("exports")));
      return writeDll(std::move(dll), code.weights, files.library());
    }
    std::string &object = code.objects.front();
    object.resize(llvm::alignTo(object.size(), weightsAlignment));
    placeContent(Sections(object).weights(), object.size(), code.weights.paddedBytes());
    writeWithWeights(object, code, files.library());
  }
};

} // namespace

const ObjectFormat &coffFormat() {
  static const Coff format;
  return format;
}

} // namespace tcc
