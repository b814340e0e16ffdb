#include "runtime/io/Saver.h"
#include "runtime/io/TensorFile.h"
#include "runtime/storage/Handles.h"
#include "runtime/support/Text.h"
#include "tcc/checkpoint.h"
#include "tcc/saver.h"

using namespace tcc;
using namespace tcc::capi;

struct tcc_checkpoint {
  TensorFile file;
  std::string format{formatName(file.format())};
};

struct tcc_saver {
  Saver saver;
};

static const TensorEntry *entryAt(const tcc_checkpoint *checkpoint, int64_t index) {
  const bool exists = index >= 0 && index < tcc_checkpoint_count(checkpoint);
  return exists ? &checkpoint->file.tensors()[index] : nullptr;
}

static const TensorFile::OtherValue *valueAt(const tcc_checkpoint *checkpoint, int64_t index) {
  const bool exists = index >= 0 && index < tcc_checkpoint_value_count(checkpoint);
  return exists ? &checkpoint->file.otherValues()[index] : nullptr;
}

static tcc_tensor *readEntry(const TensorFile &file, const TensorEntry &entry) {
  return wrap(inFile(file.path(), [&] { return entry.load(); }));
}

tcc_status tcc_checkpoint_open(const char *path, tcc_checkpoint **out) {
  return create(out, [&] { return new tcc_checkpoint{TensorFile::open(required(path, "path"))}; });
}

tcc_status tcc_checkpoint_open_memory(const void *bytes, size_t size, tcc_checkpoint **out) {
  return create(out, [&] {
    const Bytes copy = Bytes::copyOf({static_cast<const char *>(required(bytes, "bytes")), size});
    return new tcc_checkpoint{TensorFile::open(InputFile("the file in memory", copy))};
  });
}

void tcc_checkpoint_close(tcc_checkpoint *checkpoint) { delete checkpoint; }

const char *tcc_checkpoint_format(const tcc_checkpoint *checkpoint) {
  return checkpoint ? checkpoint->format.c_str() : nullptr;
}

int64_t tcc_checkpoint_count(const tcc_checkpoint *checkpoint) {
  return checkpoint ? std::ssize(checkpoint->file.tensors()) : 0;
}

const char *tcc_checkpoint_name(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorEntry *entry = entryAt(checkpoint, index);
  return entry ? entry->name.c_str() : nullptr;
}

tcc_dtype tcc_checkpoint_dtype(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorEntry *entry = entryAt(checkpoint, index);
  return entry && entry->unsupported.empty() ? static_cast<tcc_dtype>(entry->dtype) : -1;
}

int32_t tcc_checkpoint_rank(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorEntry *entry = entryAt(checkpoint, index);
  return entry ? static_cast<int32_t>(entry->shape().size()) : 0;
}

const int64_t *tcc_checkpoint_shape(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorEntry *entry = entryAt(checkpoint, index);
  return entry ? entry->shape().data() : nullptr;
}

const char *tcc_checkpoint_unsupported(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorEntry *entry = entryAt(checkpoint, index);
  return entry && !entry->unsupported.empty() ? entry->unsupported.c_str() : nullptr;
}

int64_t tcc_checkpoint_find(const tcc_checkpoint *checkpoint, const char *name) {
  int64_t index = -1;
  guard([&] {
    const TensorFile &file = required(checkpoint, "checkpoint")->file;
    if (const TensorEntry *entry = file.find(required(name, "name")))
      index = entry - file.tensors().data();
  });
  return index;
}

tcc_status tcc_checkpoint_read(const tcc_checkpoint *checkpoint, const char *name,
                               tcc_tensor **out) {
  return create(out, [&] {
    const TensorFile &file = required(checkpoint, "checkpoint")->file;
    return readEntry(file, file.at(required(name, "name")));
  });
}

tcc_status tcc_checkpoint_read_at(const tcc_checkpoint *checkpoint, int64_t index,
                                  tcc_tensor **out) {
  return create(out, [&] {
    const TensorFile &file = required(checkpoint, "checkpoint")->file;
    const TensorEntry *entry = entryAt(checkpoint, index);
    if (!entry)
      throw Error("index " + std::to_string(index) + " is outside a checkpoint of " +
                  countedNoun(file.tensors().size(), "tensor"));
    return readEntry(file, *entry);
  });
}

int64_t tcc_checkpoint_value_count(const tcc_checkpoint *checkpoint) {
  return checkpoint ? std::ssize(checkpoint->file.otherValues()) : 0;
}

const char *tcc_checkpoint_value_name(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorFile::OtherValue *value = valueAt(checkpoint, index);
  return value ? value->name.c_str() : nullptr;
}

const char *tcc_checkpoint_value_text(const tcc_checkpoint *checkpoint, int64_t index) {
  const TensorFile::OtherValue *value = valueAt(checkpoint, index);
  return value ? value->text.c_str() : nullptr;
}

tcc_status tcc_saver_open(const char *path, tcc_saver **out) {
  return create(out, [&] { return new tcc_saver{Saver(required(path, "path"))}; });
}

tcc_status tcc_saver_push(tcc_saver *saver, const char *name, const tcc_tensor *tensor,
                          tcc_compression compression, int level) {
  return guard([&] {
    if (compression < TCC_COMPRESSION_NONE || compression > TCC_COMPRESSION_DEFLATE)
      throw Error(std::to_string(compression) + " is not a kind of compression");
    required(saver, "saver")
        ->saver.push(required(name, "name"), unwrap(tensor),
                     {static_cast<Compression::Algorithm>(compression), level});
  });
}

tcc_status tcc_saver_save(tcc_saver *saver) {
  return guard([&] { required(saver, "saver")->saver.save(); });
}

void tcc_saver_close(tcc_saver *saver) { delete saver; }
