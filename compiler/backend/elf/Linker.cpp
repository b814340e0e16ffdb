#include "compiler/backend/elf/Linker.h"

#include "compiler/backend/elf/FileWriter.h"
#include "compiler/backend/elf/LibcStub.h"
#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/TemporaryFolder.h"

#include "lld/Common/Driver.h"
#include "llvm/Support/FormatVariadic.h"

#include <mutex>

LLD_HAS_DRIVER(elf)

namespace tcc {
namespace {

void runLld(std::vector<const char *> arguments, const std::vector<std::string> &inputs,
            const std::string &output) {
  arguments.insert(arguments.begin(), {"ld.lld", "--threads=1", "-o", output.c_str()});
  for (const std::string &input : inputs)
    arguments.push_back(input.c_str());

  // lld keeps its state in globals.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::string messages;
  llvm::raw_string_ostream log(messages);
  if (lld::lldMain(arguments, log, log, {{lld::Gnu, &lld::elf::link}}).retCode != 0)
    throw Error("linking failed: " + llvm::StringRef(messages).trim().str());
}

} // namespace

std::string linkObjects(const std::vector<std::string> &objects,
                        const std::vector<std::string> &libcFunctions, const Target &target,
                        bool shared) {
  TemporaryFolder folder;
  std::vector<std::string> inputs;
  for (const std::string &object : objects)
    inputs.push_back(folder.write(std::to_string(inputs.size()) + ".o", object));
  // Found through -l, the stub is needed by its name and not by its path.
  folder.write(libcName, libcStub(libcFunctions, target));
  std::string libc = std::string("-l:") + libcName, libraries = "-L" + folder.pathOf("");
  std::string output = folder.pathOf("output");
  // The weights come last, where they can grow.
  std::string script = folder.write(
      "weights.lds",
      llvm::formatv("SECTIONS {{ {0} : {{ KEEP(*({0})) } } INSERT AFTER .bss;", weightsSection)
          .str());

  // An object is linked as a library too, since only that reports undefined symbols.
  runLld({"-shared", "--no-undefined", "-Bsymbolic", "--eh-frame-hdr", "-z", "now", "-z",
          "noexecstack", "-T", script.c_str(), libraries.c_str(), libc.c_str()},
         inputs, output);
  if (!shared)
    runLld({"--relocatable"}, inputs, output);
  return std::string(InputFile::open(output).loadAll().view());
}

} // namespace tcc
