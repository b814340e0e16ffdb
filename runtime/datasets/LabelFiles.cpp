#include "runtime/datasets/LabelFiles.h"

#include "runtime/datasets/ArrayPath.h"
#include "runtime/labels/LabelTable.h"
#include "runtime/labels/TextFile.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <map>
#include <set>

namespace tcc {
namespace {

void checkCount(const std::string &source, const TensorEntry &entry, int64_t samples) {
  const Extents shape = withoutOnes(entry.shape());
  const int64_t count = shape.empty() ? 1 : shape[0];
  if (count != samples && (samples != 1 || entry.shape().empty() || entry.shape()[0] != 1))
    throw FileError(source, "it has " + countedNoun(count, "label") + ", but there " +
                                (samples == 1 ? "is " : "are ") + countedNoun(samples, "sample") +
                                "; give one for each, along the first axis");
}

TensorEntry entryOf(const std::vector<double> &values, Extents shape) {
  return TensorEntry::of("labels", Tensor::copyOf(DType::F64, std::move(shape), values.data()));
}

Labels fromText(const std::string &path, int64_t samples, const std::vector<std::string> &images,
                std::vector<std::string> &classNames) {
  const LabelTable table = readLabelTable(InputFile::open(path), samples, images, classNames);
  if (!table.names.empty()) {
    checkCount(path, {.layout = {{std::ssize(table.names)}}}, samples);
    return labelsOfNamedClasses(path, numberClasses(table.names, classNames));
  }
  return labelsInTensor(
      path, entryOf(table.numbers, {std::ssize(table.numbers) / table.columns, table.columns}),
      samples);
}

} // namespace

Labels labelsInTensor(const std::string &source, const TensorEntry &entry, int64_t samples) {
  checkCount(source, entry, samples);
  return {source, entry, samples};
}

Labels labelsOfNamedClasses(std::string source, const std::vector<double> &classes) {
  Labels labels(std::move(source), entryOf(classes, {std::ssize(classes)}), std::ssize(classes));
  labels.fromNames = true;
  return labels;
}

Labels readLabels(const std::string &path, int64_t samples, const std::vector<std::string> &images,
                  std::vector<std::string> &classNames) {
  const ArrayPath arrayPath(path);
  return inFile(arrayPath.file, [&] {
    const std::optional<TensorFile> file = arrayPath.tryOpen();
    if (!file)
      return fromText(path, samples, images, classNames);
    const auto &tensors = file->tensors();
    const TensorEntry *entry = tensors.size() == 1 ? &tensors[0] : findLabels(*file, 1);
    if (!entry)
      throw Error("it holds " + countedNoun(tensors.size(), "tensor") +
                  ", and none is called 'labels'" +
                  (tensors.empty()
                       ? ""
                       : "; name one, as in " + quote(arrayPath.file + ":" + tensors.back().name)));
    return labelsInTensor(path, *entry, samples);
  });
}

std::vector<double> numberClasses(const std::vector<std::string> &names,
                                  std::vector<std::string> &classNames) {
  if (classNames.empty()) {
    const std::set<std::string> sorted(names.begin(), names.end());
    std::set<std::string> seen;
    std::ranges::copy_if(sorted, std::back_inserter(classNames), [&](const std::string &name) {
      return seen.insert(composed(name)).second;
    });
  }
  std::map<std::string, double> numbers;
  for (size_t i = 0; i < classNames.size(); ++i)
    numbers.emplace(composed(classNames[i]), i);
  std::vector<double> classes;
  for (const std::string &name : names) {
    const auto found = numbers.find(composed(name));
    if (found == numbers.end())
      throw Error(quote(name) + " is not among the classes, which run from " +
                  quote(classNames.front()) + " to " + quote(classNames.back()));
    classes.push_back(found->second);
  }
  return classes;
}

} // namespace tcc
