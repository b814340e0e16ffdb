// Opens the input as a file of any format. The seeds decide which reader gets the attention.

#include "runtime/storage/Serialization.h"
#include "test/fuzz/Exercise.h"

using namespace tcc;

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  const std::string_view input(data, size);
  // Nothing can be beside this path, so the shards that an index names are never found.
  const InputFile file("/dev/null/input", Bytes::copyOf(input));
  if (input.starts_with("TCCS"))
    fuzz::attempt([&] { fuzz::require(serializedSize(*deserialize(input)) == size); });
  else
    fuzz::attempt([&] { fuzz::exercise(TensorFile::open(file)); });
  return 0;
}
