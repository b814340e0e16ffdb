#include "runtime/io/TensorFile.h"

#include "runtime/io/Pt2Weights.h"
#include "runtime/io/Readers.h"
#include "runtime/support/Json.h"

#include <algorithm>
#include <map>

namespace tcc {
namespace {

void readTorchScript(const InputFile &file, TensorFile &out) {
  const ZipArchive archive = ZipArchive(file).torchRoot();
  flatten(TorchPickle::fromZip(archive, "data"), out);
  const TorchPickle constants = TorchPickle::fromZip(archive, "constants");
  for (size_t i = 0; i < constants.root().items.size(); ++i)
    if (std::optional<TensorEntry> entry = constants.asTensor(constants.root()[i])) {
      entry->name = "CONSTANTS.c" + std::to_string(i);
      out.add(std::move(*entry));
    }
}

TensorFile openShard(const std::string &index, const std::string &name) {
  const InputFile file = InputFile::open(pathBeside(index, name));
  if (detectFormat(file) == FileFormat::ShardIndex)
    throw Error("the shard " + quote(name) + " is itself an index");
  return TensorFile::open(file);
}

void readShards(const InputFile &file, TensorFile &out) {
  const Json index = Json::parse(file.loadAll().view());
  std::map<std::string, TensorFile> shards;
  for (const auto &[name, location] : index["weight_map"].asObject()) {
    auto shard = shards.find(location.asString());
    if (shard == shards.end())
      shard =
          shards.emplace(location.asString(), openShard(file.name(), location.asString())).first;
    const TensorEntry *entry = shard->second.find(name);
    if (!entry)
      throw Error("the tensor " + quote(name) + " is missing from the shard " +
                  quote(shard->first));
    out.add(*entry);
  }
}

TensorFile read(const InputFile &file) {
  TensorFile out(file.name(), detectFormat(file));
  switch (out.format()) {
  case FileFormat::TorchZip:
    flatten(TorchPickle::fromZip(ZipArchive(file).torchRoot(), "data"), out);
    break;
  case FileFormat::TorchLegacy:
    flatten(TorchPickle::fromLegacyStream(file), out);
    break;
  case FileFormat::TorchTar:
    flatten(TorchPickle::fromTar(file), out);
    break;
  case FileFormat::TorchScript:
    readTorchScript(file, out);
    break;
  case FileFormat::Pt2:
    return readPt2Weights(ZipArchive(file).torchRoot());
  case FileFormat::Safetensors:
    readSafetensors(file, out);
    break;
  case FileFormat::ShardIndex:
    readShards(file, out);
    break;
  case FileFormat::Npy:
    readNpy(file, out);
    break;
  case FileFormat::Npz:
    readNpz(file, out);
    break;
  case FileFormat::Idx:
    readIdx(file, out);
    break;
  case FileFormat::Ftz:
    readFtz(file, out);
    break;
  default:
    rejectFormat(file, out.format(), "a tensor file");
  }
  return out;
}

/// "; it has 'a', 'b'": the first components of the names, to show what could be asked for.
std::string suggestKeys(const std::vector<TensorEntry> &entries) {
  constexpr size_t mostShown = 12;
  std::vector<std::string> keys;
  std::string text;
  for (const TensorEntry &entry : entries) {
    const std::string key = entry.name.substr(0, entry.name.find('.'));
    if (std::ranges::count(keys, key) > 0)
      continue;
    if (keys.size() == mostShown)
      return text + ", ...";
    text += (keys.empty() ? "; there are tensors under " : ", ") + quote(key);
    keys.push_back(key);
  }
  return text;
}

} // namespace

TensorFile TensorFile::open(const std::string &path) { return open(InputFile::open(path)); }

TensorFile TensorFile::open(const InputFile &file) {
  return inFile(file.name(), [&] { return read(file); });
}

const TensorEntry *TensorFile::find(const std::string &name) const {
  const auto found = indexByName.find(name);
  return found == indexByName.end() ? nullptr : &entries[found->second];
}

const TensorEntry &TensorFile::at(const std::string &name) const {
  if (const TensorEntry *entry = find(name))
    return *entry;
  throw FileError(filePath, "no tensor is called " + quote(name) + suggestKeys(entries),
                  TCC_ERROR_NOT_FOUND);
}

TensorFile TensorFile::select(const std::string &key) const {
  TensorFile selected(filePath, kind);
  const std::string prefix = key.ends_with('.') ? key : key + ".";
  for (const TensorEntry &entry : entries)
    if (entry.name.starts_with(prefix)) {
      TensorEntry renamed = entry;
      renamed.name.erase(0, prefix.size());
      selected.add(std::move(renamed));
    }
  for (const OtherValue &other : others)
    if (other.name.starts_with(prefix))
      selected.addOtherValue(other.name.substr(prefix.size()), other.text);
  if (const TensorEntry *exact = find(key); exact && !selected.find(key))
    selected.add(*exact);
  if (selected.entries.empty())
    throw FileError(filePath, "the key " + quote(key) + " holds no tensors" + suggestKeys(entries),
                    TCC_ERROR_NOT_FOUND);
  return selected;
}

void TensorFile::add(TensorEntry entry) {
  if (entries.size() == limits::entries)
    throw Error("it is over the limit of " + countedNoun(limits::entries, "tensor"));
  inTensor(entry.name, [&] { entry.checkLayout(); });
  if (!indexByName.emplace(entry.name, entries.size()).second)
    throw Error("two tensors are called " + quote(entry.name));
  entries.push_back(std::move(entry));
}

void TensorFile::addOtherValue(std::string name, std::string text) {
  if (others.size() < limits::otherValues)
    others.push_back({std::move(name), std::move(text)});
}

} // namespace tcc
