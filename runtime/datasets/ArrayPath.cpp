#include "runtime/datasets/ArrayPath.h"

#include <filesystem>

namespace tcc {

ArrayPath::ArrayPath(const std::string &text) : file(text) {
  std::error_code ignored;
  size_t colon = text.rfind(':');
  if (colon == text.npos || std::filesystem::exists(text, ignored) ||
      !std::filesystem::is_regular_file(text.substr(0, colon), ignored))
    return;
  file = text.substr(0, colon);
  name = text.substr(colon + 1);
}

std::optional<TensorFile> ArrayPath::tryOpen() const {
  InputFile input = InputFile::open(file);
  if (!isTensorFormat(detectFormat(input)))
    return std::nullopt;
  return name.empty() ? TensorFile::open(input) : TensorFile::open(input).select(name);
}

const TensorEntry *findLabels(const TensorFile &file, size_t inputCount) {
  if (file.tensors().size() <= inputCount)
    return nullptr;
  std::string position = std::to_string(inputCount);
  for (const std::string &name : std::initializer_list<std::string>{
           "labels", "label", "targets", "target", "y", "Y", "arr_" + position, position})
    if (const TensorEntry *entry = file.find(name))
      return entry;
  return nullptr;
}

} // namespace tcc
