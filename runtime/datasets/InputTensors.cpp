#include "runtime/datasets/InputTensors.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

namespace tcc {
namespace {

std::string listInputs(std::span<const tcc_port> inputs, const DescribeInput &describe) {
  std::string list = "the model takes " + countedNoun(inputs.size(), "input");
  for (size_t i = 0; i < inputs.size(); ++i)
    list += (i ? ", " : ": ") + quote(inputs[i].name) + " (" + describe(i) + ")";
  return list;
}

std::string listTensors(const TensorFile &file) {
  constexpr size_t shown = 8;
  std::string list = "it holds " + countedNoun(file.tensors().size(), "tensor");
  for (size_t i = 0; i < std::min(shown, file.tensors().size()); ++i)
    list += (i ? ", " : ": ") + quote(file.tensors()[i].name);
  return list + (file.tensors().size() > shown ? ", ..." : "");
}

const TensorEntry *findInput(std::span<const tcc_port> inputs, const TensorFile &file,
                             size_t index) {
  if (const TensorEntry *named = file.find(inputs[index].name))
    return named;
  if (file.tensors().size() != inputs.size())
    return nullptr;
  if (file.tensors().size() == 1)
    return &file.tensors()[0];
  for (const char *prefix : {"arr_", "input", ""})
    if (const TensorEntry *numbered = file.find(prefix + std::to_string(index)))
      return numbered;
  return nullptr;
}

Tensor loadInput(const Model &model, size_t index, const TensorFile &file,
                 const TensorEntry &entry) {
  return inFile(file.path(), [&] {
    model.calls.checkInput(index, entry.dtype, entry.shape());
    return entry.load();
  });
}

} // namespace

std::vector<TensorEntry> entriesForInputs(std::span<const tcc_port> inputs,
                                          const DescribeInput &describe, const TensorFile &file) {
  std::vector<TensorEntry> entries;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const TensorEntry *entry = findInput(inputs, file, i);
    if (!entry)
      throw FileError(file.path(), listTensors(file) + "; but " + listInputs(inputs, describe) +
                                       ". Give one file per input, or use the inputs' names");
    entries.push_back(*entry);
  }
  return entries;
}

std::vector<Tensor> readInputs(const Model &model, const std::string &modelPath,
                               std::span<const std::string> paths) {
  auto describe = [&](size_t input) { return model.calls.describeInput(input); };
  std::vector<Tensor> tensors;
  if (paths.size() == 1) {
    TensorFile file = TensorFile::open(paths[0]);
    for (const TensorEntry &entry : entriesForInputs(model.inputs(), describe, file))
      tensors.push_back(loadInput(model, tensors.size(), file, entry));
    return tensors;
  }
  if (paths.size() != model.inputs().size())
    throw FileError(modelPath, listInputs(model.inputs(), describe) + "; but got " +
                                   countedNoun(paths.size(), "file"));
  for (const std::string &path : paths) {
    TensorFile file = TensorFile::open(path);
    const char *name = model.inputs()[tensors.size()].name;
    const TensorEntry *entry = file.tensors().size() == 1 ? &file.tensors()[0] : file.find(name);
    if (!entry)
      throw FileError(path, listTensors(file) + "; but none is the input " + quote(name));
    tensors.push_back(loadInput(model, tensors.size(), file, *entry));
  }
  return tensors;
}

} // namespace tcc
