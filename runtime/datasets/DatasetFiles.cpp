#include "runtime/datasets/DatasetFiles.h"

#include "runtime/datasets/LabelFiles.h"
#include "runtime/image/ImageFolder.h"
#include "runtime/labels/ClassNames.h"
#include "runtime/support/Text.h"
#include "runtime/support/UsageError.h"

#include <algorithm>
#include <filesystem>

namespace tcc {
namespace {

namespace fs = std::filesystem;

bool isFolder(const std::string &path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

[[noreturn]] void rejectUnlabelled(const std::string &input) {
  throw UsageError(quote(input) + " holds no labels; give them with --labels");
}

} // namespace

void checkDataExists(std::initializer_list<std::string> paths) {
  for (const std::string &path : paths)
    if (!path.empty() && !isFolder(path))
      InputFile::open(ArrayPath(path).file);
}

DatasetFiles::DatasetFiles(SampleFormat format, const std::string &classesPath, Warn warn)
    : format(std::move(format)), warn(std::move(warn)) {
  if (!classesPath.empty())
    classNames = readClassNames(InputFile::open(classesPath), classCount());
}

int64_t DatasetFiles::classCount() const {
  const Extents shape = withoutOnes(format.layout.resultShape());
  return shape.empty() ? 2 : shape[0];
}

Dataset DatasetFiles::open(const std::string &input, const std::string &labelsPath) {
  if (!isFolder(input) && !isJpegOrPng(InputFile::open(ArrayPath(input).file)))
    return openArrays(input, labelsPath);
  if (labelsPath.empty() && isFolder(input))
    return inFile(input, [&] { return openClassFolders(input); });
  if (labelsPath.empty())
    rejectUnlabelled(input);
  std::vector<std::string> images = listSampleFiles(input);
  Labels labels = readLabels(labelsPath, std::ssize(images), images, classNames);
  return ofImages(input, std::move(images), std::move(labels));
}

Dataset DatasetFiles::openArrays(const std::string &input, const std::string &labelsPath) {
  const ArrayPath path(input);
  const std::optional<TensorFile> file = path.tryOpen();
  if (!file) {
    const InputFile other = InputFile::open(path.file);
    rejectFormat(other, detectFormat(other), "a file of arrays or a folder of images");
  }
  const ArraySamples arrays = inFile(input, [&] { return ArraySamples(format, *file); });
  if (arrays.count() == 0)
    throw FileError(input, "it holds no samples");
  const TensorEntry *beside = findLabels(*file, format.layout.inputs.size());
  if (labelsPath.empty() && !beside)
    rejectUnlabelled(input);

  auto read = [this, arrays](std::span<const int64_t> samples) {
    Batch batch = format.newBatch(std::ssize(samples), arrays.shapes);
    for (int64_t row = 0; row < std::ssize(samples); ++row)
      arrays.read(samples[row], batch, row);
    return batch;
  };
  return {input, read,
          labelsPath.empty() ? labelsInTensor(input, *beside, arrays.count())
                             : readLabels(labelsPath, arrays.count(), {}, classNames)};
}

Dataset DatasetFiles::openClassFolders(const std::string &folder) {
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

  const int64_t classes = classCount();
  const std::string counts = "it has " + countedNoun(found.size(), "class folder") +
                             ", but the model tells " + std::to_string(classes) + " apart";
  if (std::ssize(found) > classes)
    throw Error(counts);
  if (classNames.empty() && std::ssize(found) < classes)
    warn(folder + ": " + counts +
         "; they are taken as its first classes, unless --classes lists all of them");
  const std::vector<double> numbers = numberClasses(found, classNames);
  std::vector<std::string> images;
  std::vector<double> labels;
  for (size_t i = 0; i < found.size(); ++i) {
    std::ranges::move(listSampleFiles(fs::path(folder) / found[i]), std::back_inserter(images));
    labels.resize(images.size(), numbers[i]);
  }
  return ofImages(folder, std::move(images), labelsOfNamedClasses(folder, labels));
}

Dataset DatasetFiles::ofImages(const std::string &input, std::vector<std::string> images,
                               Labels labels) const {
  auto read = [this, images = std::move(images)](std::span<const int64_t> samples) {
    Batch batch = format.newBatch(std::ssize(samples), format.imageFileShapes());
    for (int64_t row = 0; row < std::ssize(samples); ++row)
      format.readImage(InputFile::open(images[samples[row]]), batch, row);
    return batch;
  };
  return {input, std::move(read), std::move(labels)};
}

} // namespace tcc
