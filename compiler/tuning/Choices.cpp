#include "compiler/tuning/Choices.h"

#include "runtime/labels/TextFile.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Json.h"
#include "runtime/support/JsonWriter.h"

namespace tcc {
namespace {

constexpr std::string_view formatName = "tcc-tuning";
constexpr int64_t formatVersion = 1;

} // namespace

Choices Choices::read(const std::string &path) {
  std::string text = inFile(path, [&] { return readText(InputFile::open(path), "a tuning file"); });
  try {
    Json json = Json::parse(text);
    if (json["format"].asString() != formatName)
      throw Error("its format is " + quote(json["format"].asString()));
    if (json["version"].asInt() != formatVersion)
      throw FileError(path, "a newer tcc wrote this tuning file; run --autotune again");
    Choices choices{json["cpu"].asString(), json["model"].asString()};
    for (const Json &region : json["regions"].asArray())
      choices.regions.push_back(
          {region["layer"].asString(), region["schedule"].asString(), region["chain"].asString()});
    return choices;
  } catch (const FileError &) {
    throw;
  } catch (const Error &error) {
    throw FileError(path, std::string("it is damaged, or no tuning file (") + error.what() +
                              "); run --autotune again");
  }
}

/// A region has a line to itself, so that two files are easily compared.
std::string Choices::asJson() const {
  std::string text =
      "{\"format\": " + jsonString(formatName) + ", \"version\": " + std::to_string(formatVersion) +
      ", \"cpu\": " + jsonString(cpu) + ", \"model\": " + jsonString(model) + ", \"regions\": [";
  for (const Choice &region : regions) {
    JsonWriter json;
    json.object([&] {
      json.key("layer").value(region.layer);
      json.key("schedule").value(region.schedule);
      json.key("chain").value(region.chain);
    });
    text += (&region == regions.data() ? "\n  " : ",\n  ") + json.take();
  }
  return text + "\n]}\n";
}

} // namespace tcc
