// Imports a TorchScript archive. Few mutations of a zip file leave it whole, so the input holds the
// records one after another, each as "\n@@NAME\n" and its content, and is zipped here.

#include "test/fuzz/Importing.h"
#include "test/fuzz/Numbers.h"

using namespace tcc;

namespace {

std::string littleEndian(uint64_t value, size_t size) {
  return {reinterpret_cast<const char *>(&value), size};
}

/// Stored entries, without CRCs.
std::string zipRecords(llvm::StringRef input) {
  std::string entries, directory;
  llvm::SmallVector<llvm::StringRef> records;
  input.split(records, "\n@@", /*MaxSplit=*/200, /*KeepEmpty=*/false);
  for (llvm::StringRef record : records) {
    auto [path, content] = record.split('\n');
    std::string name = "model/" + path.take_front(200).str();
    std::string fields = littleEndian(20, 2) + std::string(12, '\0') +
                         littleEndian(content.size(), 4) + littleEndian(content.size(), 4) +
                         littleEndian(name.size(), 4);
    directory += "PK\1\2" + littleEndian(20, 2) + fields + std::string(10, '\0') +
                 littleEndian(entries.size(), 4) + name;
    entries += "PK\3\4" + fields + name + content.str();
  }
  std::string count = littleEndian(records.size(), 2);
  return entries + directory + "PK\5\6" + littleEndian(0, 4) + count + count +
         littleEndian(directory.size(), 4) + littleEndian(entries.size(), 4) + littleEndian(0, 2);
}

} // namespace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t maxSize,
                                          unsigned seed) {
  return fuzz::mutate(data, size, maxSize, seed, [](std::string text, fuzz::Random &random) {
    return fuzz::withOtherNumber(std::move(text), random() % 2 ? ", " : "[", random);
  });
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const llvm::StringRef input(data, size);
  const InputFile file("input", Bytes::copyOf(zipRecords(input)));
  ImportOptions options;
  if (!input.contains("@@traced_inputs.pkl") && !input.contains("@@without_shapes"))
    options.inputShapes = {{.shape = {2, 7}}};
  fuzz::importWith([&](GraphBuilder &g) { importTorchScript(file, g); }, options);
  return 0;
}
