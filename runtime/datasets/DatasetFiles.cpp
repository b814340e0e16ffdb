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

bool holdsImages(const std::string &input) {
  return isFolder(input) || isJpegOrPng(InputFile::open(ArrayPath(input).file));
}

TensorFile openTensors(const std::string &input) {
  const ArrayPath path(input);
  if (std::optional<TensorFile> file = path.tryOpen())
    return std::move(*file);
  const InputFile other = InputFile::open(path.file);
  rejectFormat(other, detectFormat(other), "a file of arrays or a folder of images");
}

std::vector<std::string> listClassFolders(const std::string &folder) {
  std::vector<std::string> found;
  std::error_code error;
  for (fs::directory_iterator at(folder, error), end; !error && at != end; at.increment(error))
    if (std::string name = at->path().filename();
        isFolder(at->path()) && !name.starts_with('.') && name != "__MACOSX")
      found.push_back(name);
  if (error)
    throw FileError(folder, "cannot list the folder: " + error.message());
  if (found.empty())
    throw FileError(folder,
                    "it has no folders; put each class's images into a folder, or give --labels");
  std::ranges::sort(found);
  return found;
}

using SampleReader =
    std::function<void(int64_t sample, const Batch &, int64_t row, std::optional<uint64_t> seed)>;

Dataset datasetOf(const std::string &input, const SampleFormat &format, std::vector<Extents> shapes,
                  Labels labels, SampleReader reader) {
  auto read = [&format, shapes = std::move(shapes),
               readOne = std::make_shared<SampleReader>(std::move(reader))](
                  std::span<const int64_t> samples, std::optional<uint64_t> seed = {}) {
    Batch batch = format.newBatch(std::ssize(samples), shapes);
    for (int64_t row = 0; row < std::ssize(samples); ++row)
      (*readOne)(samples[row], batch, row,
                 seed ? std::optional(*seed + samples[row]) : std::nullopt);
    return batch;
  };
  return {input, read, std::move(labels), read};
}

/// Reads the labels before there is a model to say what a sample is.
Labels readLabelsAlone(const std::string &input, const std::string &labelsPath,
                       std::vector<std::string> &classNames) {
  if (holdsImages(input) && !labelsPath.empty()) {
    const std::vector<std::string> images = listSampleFiles(input);
    return readLabels(labelsPath, std::ssize(images), images, classNames);
  }
  const TensorFile file = openTensors(input);
  if (file.tensors().empty() || file.tensors().front().shape().empty())
    throw FileError(input, "it holds no samples");
  const int64_t samples = file.tensors().front().shape()[0];
  if (!labelsPath.empty())
    return readLabels(labelsPath, samples, {}, classNames);
  const TensorEntry *beside = findLabels(file, file.tensors().size() - 1);
  if (!beside)
    rejectUnlabelled(input);
  return labelsInTensor(input, *beside, samples);
}

} // namespace

int64_t countClasses(const std::string &input, const std::string &labelsPath,
                     const std::string &classesPath, int64_t firstClass) {
  if (!classesPath.empty())
    return std::ssize(readClassNames(InputFile::open(classesPath), std::nullopt));
  if (labelsPath.empty() && isFolder(input))
    return std::ssize(listClassFolders(input));
  std::vector<std::string> names;
  const Labels labels = readLabelsAlone(input, labelsPath, names);
  if (labels.fromNames || labels.rows.rowSize != 1)
    return labels.fromNames ? std::ssize(names) : labels.rows.rowSize;
  double largest = 0, label = 0;
  for (int64_t sample = 0; sample < labels.rows.count; ++sample) {
    labels.rows.read(sample, DType::F64, &label);
    largest = std::max(largest, label);
  }
  return int64_t(std::min<double>(largest, INT32_MAX)) + 1 - firstClass;
}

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
  if (!holdsImages(input))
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
  const TensorFile file = openTensors(input);
  const ArraySamples arrays = inFile(input, [&] { return ArraySamples(format, file); });
  if (arrays.count() == 0)
    throw FileError(input, "it holds no samples");
  const TensorEntry *beside = findLabels(file, format.layout.inputs.size());
  if (labelsPath.empty() && !beside)
    rejectUnlabelled(input);

  if (format.augmentation.isOn() && !arrays.areImages())
    throw FileError(input, "only images can be cropped and flipped, which in an array are u8");
  return datasetOf(input, format, arrays.shapes,
                   labelsPath.empty() ? labelsInTensor(input, *beside, arrays.count())
                                      : readLabels(labelsPath, arrays.count(), {}, classNames),
                   std::bind_front(&ArraySamples::read, arrays));
}

Dataset DatasetFiles::openClassFolders(const std::string &folder) {
  const std::vector<std::string> found = listClassFolders(folder);
  const int64_t classes = classCount();
  const std::string counts = "it has " + countedNoun(found.size(), "class folder") +
                             ", but the model tells " + std::to_string(classes) + " apart";
  if (std::ssize(found) > classes)
    throw Error(counts + "; train it with --new-head");
  if (classNames.empty() && std::ssize(found) < classes)
    warn(folder + ": " + counts +
         "; they are taken as its first classes, unless --classes lists all of them, or training "
         "has --new-head");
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
  auto read = [this, images = std::move(images)](int64_t sample, const Batch &batch, int64_t row,
                                                 std::optional<uint64_t> seed) {
    format.readImage(InputFile::open(images[sample]), batch, row, seed);
  };
  return datasetOf(input, format, format.imageFileShapes(), std::move(labels), std::move(read));
}

} // namespace tcc
