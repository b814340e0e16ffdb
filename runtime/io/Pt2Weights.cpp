#include "runtime/io/Pt2Weights.h"

#include "runtime/io/LazyStorage.h"
#include "runtime/io/Readers.h"
#include "runtime/support/Json.h"

#include <map>

namespace tcc {
namespace {

constexpr std::string_view flatGraph = "serialized_exported_program.json";
constexpr std::string_view graphFolder = "models/";
constexpr std::string_view graphExtension = ".json";

bool isGraph(std::string_view name) {
  return name.starts_with(graphFolder) && name.ends_with(graphExtension);
}

std::string programOf(const std::string &graph) {
  return graph.substr(graphFolder.size(),
                      graph.size() - graphFolder.size() - graphExtension.size());
}

Extents extentsOf(const Json &list) {
  Extents extents;
  for (const Json &extent : list.asArray())
    extents.push_back(extent["as_int"].asInt());
  return extents;
}

class WeightReader {
public:
  explicit WeightReader(const ZipArchive &archive)
      : out(archive.file().name(), FileFormat::Pt2), archive(archive),
        bigEndian(archive.contains("byteorder") && archive.read("byteorder").view() == "big") {}

  /// Adds the tensors of a dict that torch.save wrote into the entry `name`, if there is one.
  void addSavedDict(const std::string &name) {
    const ZipArchive::Entry *entry = archive.find(name);
    if (!entry || entry->size == 0)
      return;
    const TensorFile saved = openSaved(*entry);
    for (const TensorEntry &tensor : saved.tensors())
      add(tensor);
  }

  /// Adds the tensors of data/`group`, in either of the layouts that have that folder.
  void addGroup(const std::string &group, const std::string &model) {
    const std::string folder = "data/" + group + "/";
    const std::string configName = folder + model + "_" + group + "_config.json";
    if (!archive.contains(configName))
      return addSavedDict(folder + model + ".pt");
    const Json config = Json::parse(archive.read(configName).view());
    for (const auto &member : config["config"].asObject()) {
      std::optional<TensorEntry> entry =
          inTensor(member.first, [&] { return describePayload(folder, member.second); });
      if (!entry)
        continue;
      entry->name = member.first;
      add(std::move(*entry));
    }
  }

  /// `namePrefix` goes before the name of each of its tensors.
  void addProgram(const std::string &graph, std::string namePrefix) {
    prefix = std::move(namePrefix);
    addGroup("weights", programOf(graph));
    addGroup("constants", programOf(graph));
  }

  TensorFile out;

private:
  void add(TensorEntry entry) {
    entry.name.insert(0, prefix);
    // Some versions store a non-persistent buffer with the weights and with the constants.
    if (!out.find(entry.name))
      out.add(std::move(entry));
  }

  /// The nested archive has CRCs of its own, which are checked as its tensors are read.
  TensorFile openSaved(const ZipArchive::Entry &entry) const {
    const InputFile file = archive.openUnchecked(entry, limits::Content::Tensor);
    const FileFormat format = detectFormat(file);
    if (format != FileFormat::TorchZip && format != FileFormat::TorchLegacy)
      throw Error("the zip entry " + quote(entry.name) + " is not a torch.save file");
    TensorFile saved = TensorFile::open(file);
    for (const TensorEntry &tensor : saved.tensors())
      if (tensor.storage && tensor.storage->zipPath.size() == 1)
        tensor.storage->zipPath.insert(tensor.storage->zipPath.begin(), entry.name);
    return saved;
  }

  std::optional<TensorEntry> describePayload(const std::string &folder, const Json &payload) {
    const Json *meta = payload.find("tensor_meta");
    if (!meta || meta->isNull())
      return std::nullopt;
    const ZipArchive::Entry &record = archive.at(folder + payload["path_name"].asString());
    if (payload["use_pickle"].asBool())
      return openSaved(record).at(bareTensorName);

    TensorEntry entry{.layout = {extentsOf((*meta)["sizes"]), extentsOf((*meta)["strides"]),
                                 (*meta)["storage_offset"]["as_int"].asInt()},
                      .requiresGrad = (*meta)["requires_grad"].asBool()};
    entry.setType(decodePt2Type((*meta)["dtype"].asInt()).name);
    if (!entry.unsupported.empty())
      return entry;
    constexpr int64_t strided = 7;
    if (const Json *layout = meta->find("layout"); layout && layout->asInt() != strided) {
      entry.unsupported = "sparse";
    } else if (record.size == 0 && elementCount(entry.shape()) > 0) {
      entry.unsupported = "meta";
    } else {
      LazyStorage::Ptr &storage = storages[&record];
      if (!storage)
        storage =
            LazyStorage::inZip(archive, record, 0, static_cast<int64_t>(record.size), bigEndian);
      entry.storage = storage;
    }
    return entry;
  }

  const ZipArchive &archive;
  bool bigEndian;
  std::string prefix;
  std::map<const ZipArchive::Entry *, LazyStorage::Ptr> storages;
};

} // namespace

Pt2Type decodePt2Type(int64_t code) {
  static const std::map<int64_t, std::string_view> names = {
      {1, "uint8"},
      {2, "int8"},
      {3, "int16"},
      {4, "int32"},
      {5, "int64"},
      {6, "float16"},
      {7, "float32"},
      {8, "float64"},
      {9, "complex32"},
      {10, "complex64"},
      {11, "complex128"},
      {12, "bool"},
      {13, "bfloat16"},
      {28, "uint16"},
      {29, "float8_e4m3fn"},
      {30, "float8_e5m2"},
      {31, "float8_e4m3fnuz"},
      {32, "float8_e5m2fnuz"},
      {33, "float8_e8m0fnu"},
      {34, "uint32"},
      {35, "uint64"},
  };
  const auto found = names.find(code);
  if (found == names.end())
    return {std::nullopt, "of the unknown type " + std::to_string(code)};
  return {parseDType(found->second), std::string(found->second)};
}

std::string findPt2Graph(const ZipArchive &archive) {
  for (const std::string_view usual : {std::string_view("models/model.json"), flatGraph})
    if (archive.contains(usual))
      return std::string(usual);
  if (archive.contains("archive_format"))
    for (const std::string &name : archive.names())
      if (isGraph(name))
        return name;
  return "";
}

std::vector<std::string> listPt2Programs(const ZipArchive &archive) {
  std::vector<std::string> programs;
  for (const std::string &name : archive.names())
    if (isGraph(name))
      programs.insert(name == findPt2Graph(archive) ? programs.begin() : programs.end(),
                      programOf(name));
  return programs;
}

std::string pt2GraphOf(const std::string &program) {
  return std::string(graphFolder).append(program).append(graphExtension);
}

TensorFile readPt2Weights(const ZipArchive &archive, const std::string &program) {
  return inFile(archive.file().name(), [&] {
    WeightReader reader(archive);
    reader.addProgram(pt2GraphOf(program), "");
    return std::move(reader.out);
  });
}

TensorFile readPt2Weights(const ZipArchive &archive) {
  return inFile(archive.file().name(), [&] {
    const std::string graph = findPt2Graph(archive);
    if (graph.empty())
      throw Error("this .pt2 holds no exported program; write one with torch.export.save");
    WeightReader reader(archive);
    if (graph == flatGraph) {
      for (const char *name : {"serialized_state_dict.pt", "serialized_constants.pt",
                               "serialized_state_dict.json", "serialized_constants.json"})
        reader.addSavedDict(name);
    } else {
      reader.addProgram(graph, "");
      for (const std::string &other : archive.names())
        if (isGraph(other) && other != graph)
          reader.addProgram(other, programOf(other) + ".");
    }
    return std::move(reader.out);
  });
}

} // namespace tcc
