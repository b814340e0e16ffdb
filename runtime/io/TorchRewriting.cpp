// New weights go into the records that held the old ones, so graph, code and pickles stay as they
// are, whichever version of PyTorch wrote them.
#include "runtime/io/Hints.h"
#include "runtime/io/LazyStorage.h"
#include "runtime/io/ModelRewriting.h"
#include "runtime/io/ZipWriter.h"
#include "runtime/support/Failure.h"
#include "runtime/support/TemporaryFolder.h"
#include "runtime/support/Text.h"

#include <map>

namespace tcc {
namespace {

struct Replacement {
  const TensorEntry *old;
  const TensorEntry *weight;
};
using Replacements = std::vector<Replacement>;

/// The storage that all of `replacements` view, with their new values.
Bytes patchStorage(const Replacements &replacements) {
  const StoragePtr storage = replacements[0].old->load().storage();
  for (const auto &[old, weight] : replacements) {
    const Tensor values = weight->load().contiguous();
    Tensor(storage, old->layout).write(values.dtype(), values.data());
  }
  return storage->bytes();
}

/// `depth` counts the archives around this one. `records` are replaced or added, and dropped if
/// empty.
void rewriteArchive(const ZipArchive &archive, const Replacements &replacements, size_t depth,
                    const std::string &path, const std::map<std::string, Bytes> &records = {}) {
  std::map<std::string, Replacements> byRecord;
  for (const Replacement &replacement : replacements)
    byRecord[replacement.old->storage->zipPath.at(depth)].push_back(replacement);

  OutputFile file(path);
  TensorOutput output(file, 0, nullptr);
  ZipWriter zip(output);
  auto add = [&](const std::string &name, bool compressed, const Bytes &content) {
    const Tensor bytes(std::make_shared<Storage>(DType::U8, content),
                       TensorLayout::rowMajor({int64_t(content.size())}));
    zip.add(name, {compressed ? Compression::Algorithm::Deflate : Compression::Algorithm::None}, "",
            ElementRange::all(bytes, DType::U8));
    output.finish();
  };
  for (const std::string &name : archive.names()) {
    if (records.contains(name))
      continue;
    const ZipArchive::Entry &entry = archive.at(name);
    const Replacements &inside = byRecord[name];
    Bytes content;
    if (!inside.empty() && inside[0].old->storage->zipPath.size() == depth + 1) {
      content = patchStorage(inside);
    } else if (const InputFile record = archive.open(entry, limits::Content::Tensor);
               inside.empty()) {
      content = record.loadAll();
    } else {
      const TemporaryFolder folder;
      rewriteArchive(ZipArchive(record), inside, depth + 1, folder.pathOf("record"));
      content = mapFile(folder.pathOf("record"));
    }
    add(name, entry.compressed, content);
  }
  for (const auto &[name, content] : records)
    if (content.size() > 0)
      add(name, /*compressed=*/false, content);
  zip.finish();
  file.commit();
}

} // namespace

static Replacements findReplacements(const TensorFile &saved,
                                     const std::vector<TensorEntry> &weights) {
  Replacements replacements;
  for (const TensorEntry &weight : weights) {
    const TensorEntry *old = saved.find(weight.name);
    checkReplaceable(weight, old ? &old->shape() : nullptr);
    old->checkSupported();
    if (old->float8 || old->storage->zipPath.empty())
      throw Failure(TCC_ERROR_UNSUPPORTED,
                    "the tensor " + quote(weight.name) +
                        " is stored in a form that tcc cannot write; save a checkpoint instead");
    replacements.push_back({old, &weight});
  }
  return replacements;
}

void rewriteTorchModel(const InputFile &original, const ModelChanges &changes,
                       const std::string &path) {
  const TensorFile saved = TensorFile::open(original);
  const ZipArchive archive(original), root = archive.torchRoot();
  std::map<std::string, Bytes> own, records;
  if (changes.classes)
    own = recordsForNewHead(root, changes.weights, *changes.classes);
  if (changes.hints)
    own.emplace(hintsRecord, Bytes::copyOf(*changes.hints));
  for (const auto &[name, content] : own)
    records.emplace(root.fullName(name), content);
  rewriteArchive(archive,
                 changes.classes ? Replacements() : findReplacements(saved, changes.weights), 0,
                 path, records);
}

} // namespace tcc
