#include "compiler/backend/Linking.h"

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/EndianStream.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/MathExtras.h"

#include <mutex>

namespace tcc {
namespace {

std::string memberHeader(llvm::StringRef name, uint64_t size) {
  return llvm::formatv("{0,-16}{1,-12}{1,-6}{1,-6}{2,-8}{3,-10}`\n", name, 0, 644, size);
}

std::string archiveHead(const std::vector<std::string> &symbols, uint64_t memberBytes) {
  constexpr llvm::StringLiteral magic = "!<arch>\n";
  std::string names;
  for (const std::string &symbol : symbols)
    names += symbol + '\0';
  names.resize(llvm::alignTo(names.size(), 2));
  uint64_t indexBytes = 4 * (1 + symbols.size()) + names.size();
  std::string indexHeader = memberHeader("/", indexBytes);

  std::string head;
  llvm::raw_string_ostream out(head);
  llvm::support::endian::Writer words(out, llvm::endianness::big);
  out << magic << indexHeader;
  words.write<uint32_t>(symbols.size());
  for (size_t i = 0; i < symbols.size(); ++i)
    words.write<uint32_t>(magic.size() + indexHeader.size() + indexBytes);
  out << names << memberHeader("model.o/", memberBytes);
  return head;
}

} // namespace

std::vector<std::string> writeObjects(const std::vector<std::string> &objects,
                                      const TemporaryFolder &folder) {
  std::vector<std::string> paths;
  for (const std::string &object : objects)
    paths.push_back(folder.write(std::to_string(paths.size()) + ".o", object));
  return paths;
}

void runLld(lld::DriverDef driver, std::vector<std::string> arguments,
            const std::vector<std::string> &inputs) {
  llvm::append_range(arguments, inputs);
  std::vector<const char *> words;
  for (const std::string &argument : arguments)
    words.push_back(argument.c_str());

  // lld keeps its state in globals.
  static std::mutex mutex;
  std::lock_guard lock(mutex);
  std::string messages;
  llvm::raw_string_ostream log(messages);
  if (lld::lldMain(words, log, log, {driver}).retCode != 0)
    throw Error("linking failed: " + llvm::StringRef(messages).trim().str());
}

std::string readLinked(const std::string &path) {
  return std::string(InputFile::open(path).loadAll().view());
}

void writeWithWeights(const std::string &head, const Linkable &code, OutputFile &file) {
  if (code.kind == LibraryKind::Archive)
    file.write(archiveHead(code.exports, head.size() + code.weights.paddedBytes()));
  file.write(head);
  appendWeights(code.weights, file);
}

} // namespace tcc
