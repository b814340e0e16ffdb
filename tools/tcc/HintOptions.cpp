#include "tools/tcc/HintOptions.h"

#include "runtime/io/FileFormat.h"
#include "runtime/model/ModelNote.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/SampleOptions.h"

namespace tcc {
namespace {

std::vector<Option> rememberedOptions() {
  std::vector<Option> options = imageOptions().options;
  options.push_back(oneBasedOption());
  return options;
}

std::string hintsIn(const InputFile &model) {
  if (detectFormat(model) != FileFormat::Elf)
    return readHints(model);
  const Json summary = Json::parse(readModelNote(model).summary);
  return summary.find("hints") ? summary["hints"].asString() : "";
}

} // namespace

std::vector<std::string> takeHints(Arguments &arguments) {
  const std::string &path = arguments.operands()[0];
  Hints hints = inFile(path, [&] { return Hints::parse(hintsIn(InputFile::open(path))); });
  for (const Option &option : rememberedOptions())
    for (const auto &[name, value] : hints.options)
      if (name == option.name && !arguments.has(name))
        arguments.add(option, value);
  return arguments.has("--output-layer") ? std::vector<std::string>() : hints.classes;
}

Hints hintsFrom(const Arguments &arguments, std::vector<std::string> classes) {
  Hints hints{std::move(classes)};
  for (const Option &option : rememberedOptions())
    if (arguments.has(option.name))
      hints.options.emplace_back(option.name, arguments.value(option.name));
  return hints;
}

} // namespace tcc
