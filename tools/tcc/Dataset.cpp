#include "tools/tcc/Dataset.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "tools/tcc/Samples.h"
#include "tools/tcc/Terminal.h"

#include <algorithm>
#include <filesystem>

namespace tcc {

namespace fs = std::filesystem;

static bool isFolder(const std::string &path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

void checkDataExists(std::initializer_list<std::string> paths) {
  for (const std::string &path : paths)
    if (!path.empty() && !isFolder(path))
      InputFile::open(ArrayPath(path).file);
}

int64_t classCountOf(const Extents &resultShape) {
  const Extents shape = withoutOnes(resultShape);
  return shape.empty() ? 2 : shape[0];
}

Dataset::Dataset(const SampleFormat &format, const std::string &input,
                 const std::string &labelsPath, std::vector<std::string> &classNames)
    : format(format) {
  const ArrayPath path(input);
  std::optional<TensorFile> file;
  if (isFolder(input) && labelsPath.empty()) {
    inFile(input, [&] { readClassFolders(input, classNames); });
    return;
  }
  if (isFolder(input) || isJpegOrPng(InputFile::open(path.file))) {
    images = listSampleFiles(input);
  } else {
    file = path.tryOpen();
    if (const InputFile other = InputFile::open(path.file); !file)
      rejectFormat(other, detectFormat(other), "a file of arrays or a folder of images");
    inFile(input, [&] { arrays.emplace(format, *file); });
  }
  if (size() == 0)
    throw FileError(input, "it holds no samples");

  if (!labelsPath.empty())
    wanted = readLabels(labelsPath, size(), images, classNames);
  else if (const TensorEntry *entry = file ? findLabels(*file, format.inputCount()) : nullptr)
    wanted.emplace(input, *entry, size());
  else
    throw UsageError(quote(input) + " holds no labels; give them with --labels");
}

void Dataset::readClassFolders(const std::string &folder, std::vector<std::string> &classNames) {
  std::vector<std::string> found;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    if (std::string name = at->path().filename();
        isFolder(at->path()) && !name.starts_with('.') && name != "__MACOSX")
      found.push_back(name);
  if (error)
    throw Error("cannot list the folder: " + error.message());
  if (found.empty())
    throw Error("it has no folders; put each class's images into a folder, or give --labels");
  std::ranges::sort(found);

  const int64_t classes = classCountOf(format.resultShape);
  const std::string counts = "it has " + countOf(found.size(), "class folder") +
                             ", but the model tells " + std::to_string(classes) + " apart";
  if (std::ssize(found) > classes)
    throw Error(counts);
  if (classNames.empty() && std::ssize(found) < classes)
    printWarning(folder + ": " + counts +
                 "; they are taken as its first classes, unless --classes lists all of them");
  const std::vector<double> numbers = numberClasses(found, classNames);
  std::vector<double> labels;
  for (size_t i = 0; i < found.size(); ++i) {
    std::ranges::move(listSampleFiles(fs::path(folder) / found[i]), std::back_inserter(images));
    labels.resize(images.size(), numbers[i]);
  }
  wanted = Labels::ofNamedClasses(folder, labels);
}

Batch Dataset::readInputs(std::span<const int64_t> samples) const {
  const Batch batch = format.newBatch(std::ssize(samples));
  for (size_t row = 0; row < samples.size(); ++row) {
    if (arrays)
      arrays->read(samples[row], batch, row);
    else
      format.readImage(InputFile::open(images[samples[row]]), batch, row);
  }
  return format.finish(batch, std::ssize(samples));
}

} // namespace tcc
