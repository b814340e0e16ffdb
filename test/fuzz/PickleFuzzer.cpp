// Reads the input as a checkpoint's pickle, with no archive around it that a mutation could break.

#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "test/fuzz/Exercise.h"

using namespace tcc;

static std::optional<TensorEntry> resolve(const pickle::Value &id) {
  static const InputFile content("storage", Bytes::copyOf(std::string(256, '\1')));
  const TorchStorageType &type = TorchStorageType::of(id[1]);
  return type.wholeOf(LazyStorage::inRange(content.slice(0, type.byteCount(id[4].asInt()))));
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  fuzz::attempt([&] {
    const TorchPickle pickle(pickle::Document(Bytes::copyOf({data, size})), resolve);
    TensorFile file("input", FileFormat::TorchZip);
    flatten(pickle, file);
    fuzz::exercise(file);
  });
  return 0;
}
