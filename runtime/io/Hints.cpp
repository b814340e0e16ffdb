#include "runtime/io/Hints.h"

#include "runtime/io/FileFormat.h"
#include "runtime/io/ZipArchive.h"
#include "runtime/io/onnx/Metadata.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/JsonWriter.h"

namespace tcc {
namespace {

constexpr int64_t formatVersion = 1;

} // namespace

Hints Hints::parse(std::string_view json) {
  Hints hints;
  if (json.empty())
    return hints;
  try {
    const Json root = Json::parse(json);
    if (root["version"].asInt() != formatVersion)
      throw Error("a newer tcc wrote them");
    for (const Json &name : root["classes"].asArray())
      hints.classes.push_back(name.asString());
    for (const auto &[name, value] : root["options"].asObject())
      hints.options.emplace_back(name, value.asString());
    return hints;
  } catch (const Error &error) {
    throw Error(std::string("its class names and preprocessing cannot be read: ") + error.what());
  }
}

std::string Hints::asJson() const {
  if (classes.empty() && options.empty())
    return "";
  JsonWriter json;
  json.object([&] {
    json.key("version").value(formatVersion);
    json.key("classes").values(classes);
    json.key("options").object([&] {
      for (const auto &[name, value] : options)
        json.key(name).value(value);
    });
  });
  return json.take();
}

std::string readHints(const InputFile &model) {
  return inFile(model.name(), [&] {
    const FileFormat format = detectFormat(model);
    if (format == FileFormat::Onnx)
      return onnx::findMetadata(model.loadAll().view(), hintsKey);
    if (format != FileFormat::Pt2 && format != FileFormat::TorchScript)
      return std::string();
    const ZipArchive archive = ZipArchive(model).torchRoot();
    return archive.contains(hintsRecord) ? std::string(archive.read(hintsRecord).view()) : "";
  });
}

} // namespace tcc
