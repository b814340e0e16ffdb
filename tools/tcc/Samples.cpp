#include "tools/tcc/Samples.h"

#include "runtime/storage/Cast.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"
#include "tools/tcc/ImageOptions.h"
#include "tools/tcc/InputTensors.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <filesystem>

namespace tcc {
namespace {

namespace fs = std::filesystem;

/// The samples in one call of a model with a run-time batch.
constexpr int64_t preferredBatch = 16;

/// Formats that we cannot read count too, so that they are reported and not passed over.
bool isNamedAsImage(const fs::path &path) {
  return llvm::is_contained(
      {".jpg", ".jpeg", ".png", ".avif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp"},
      llvm::StringRef(path.extension().string()).lower());
}

bool sharesBatchAxis(const Model &model) {
  const tcc_port &result = model.outputs()[0];
  return result.rank > 0 && llvm::all_of(model.inputs(), [&](const tcc_port &port) {
           return port.rank > 0 && port.shape[0] == result.shape[0] && port.shape[0] > 0 &&
                  port.batched == result.batched &&
                  (port.rank > 1 || result.rank > 1 || port.batched);
         });
}

Extents withoutOnes(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

/// How many samples of shape `sample` an array holds: 28x28 and Nx28x28 both suit 1x28x28.
int64_t countRows(const TensorEntry &entry, const tcc_port &port, const Extents &sample) {
  const Extents &shape = entry.shape();
  std::string input = "input " + quote(port.name);
  entry.checkSupported();
  bool widensIntegers = !isFloat(entry.dtype) && dtypeOf(port) == DType::I64;
  if (entry.dtype != dtypeOf(port) && !widensIntegers &&
      !(isFloat(entry.dtype) && isFloat(dtypeOf(port))))
    throw Error(input + " takes " + std::string(dtypeName(dtypeOf(port))) + ", but the array is " +
                std::string(dtypeName(entry.dtype)) +
                "; arrays are not scaled or normalized, so convert it as the model expects");
  if (!shape.empty() && withoutOnes({shape.begin() + 1, shape.end()}) == withoutOnes(sample))
    return shape[0];
  if (withoutOnes(shape) == withoutOnes(sample))
    return 1;
  throw Error(input + " takes samples of shape " + formatShape(sample) + ", but the array is " +
              formatShape(shape) + "; give one sample, or several along the first axis");
}

} // namespace

SampleStream::SampleStream(Model &model, const Arguments &arguments, Consumer consumer)
    : model(model), consumer(std::move(consumer)) {
  const std::string &path = arguments.operands()[0];
  if (model.inputs().empty() || model.outputs().empty())
    throw FileError(path, "the model has no input or no output; use 'tcc run'");
  hasBatchAxis = sharesBatchAxis(model);
  bool hasRuntimeBatch = model.info().has_runtime_batch;
  if (hasRuntimeBatch && (!hasBatchAxis || model.outputs()[0].shape[0] != 1))
    throw FileError(
        path, "the model's inputs and first output are not one row per sample; use 'tcc run'");
  if (hasBatchAxis)
    capacity = hasRuntimeBatch ? preferredBatch : model.outputs()[0].shape[0];
  sampleResult = sampleShape(model.outputs()[0]);
  for (const tcc_port &port : model.inputs())
    inputs.push_back(Tensor::zeros(dtypeOf(port), shapeOf(port, capacity)));

  Extents shape = sampleShape(model.inputs()[0]);
  if (shape.size() == 4 && shape[0] == 1)
    shape.erase(shape.begin());
  if (shape.size() == 2)
    shape.insert(shape.begin(), 1);
  auto isChannels = [](int64_t extent) { return extent == 1 || extent == 3; };
  if (inputs.size() != 1 || !isFloat(inputs[0].dtype()) || shape.size() != 3 || !inputs[0].size())
    return;
  if (isChannels(shape[0])) {
    preprocessing = readPreprocessing(arguments, {shape[1], shape[2]}, shape[0]);
  } else if (isChannels(shape[2])) {
    preprocessing = readPreprocessing(arguments, {shape[0], shape[1]}, shape[2]);
    preprocessing->channelsLast = true;
  }
}

Extents SampleStream::sampleShape(const tcc_port &port) const {
  return {port.shape + hasBatchAxis, port.shape + port.rank};
}

char *SampleStream::nextRow(size_t input) const {
  return inputs[input].data() + waiting.size() * (inputs[input].byteSize() / capacity);
}

void SampleStream::addFile(const std::string &path) {
  InputFile file = InputFile::open(path);
  inFile(path, [&] {
    if (isJpegOrPng(file) || (isNamedAsImage(path) && detectFormat(file) == FileFormat::Unknown))
      return addImage(file);
    if (FileFormat format = detectFormat(file); !isTensorFormat(format))
      rejectFormat(file, format, "a JPEG or PNG image or a file of arrays");
    addArrays(file);
  });
}

void SampleStream::addImage(const InputFile &file) {
  if (!preprocessing)
    throw Error("the model takes no image: its input " + quote(model.inputs()[0].name) + " is " +
                describePort(model.inputs()[0]) + "; give it arrays");
  std::vector<float> values(inputs[0].size() / capacity);
  preprocessing->apply(readImage(file, preprocessing->channels), values.data());
  castElements(DType::F32, values.data(), inputs[0].dtype(), nextRow(0), values.size());
  commitRow({file.name()});
}

void SampleStream::addArrays(const InputFile &file) {
  std::vector<Tensor> arrays;
  int64_t rows = 0;
  for (const TensorEntry &entry : entriesForInputs(model, TensorFile::open(file))) {
    const tcc_port &port = model.inputs()[arrays.size()];
    int64_t own = countRows(entry, port, sampleShape(port));
    if (!arrays.empty() && own != rows)
      throw Error(quote(entry.name) + " has " + countOf(own, "sample") +
                  ", but the array before it has " + std::to_string(rows));
    rows = own;
    arrays.push_back(entry.load());
  }
  for (int64_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < arrays.size(); ++i) {
      int64_t count = inputs[i].size() / capacity;
      arrays[i].read(row * count, count, inputs[i].dtype(), nextRow(i));
    }
    commitRow({file.name(), row});
  }
}

void SampleStream::commitRow(SampleOrigin origin) {
  waiting.push_back(std::move(origin));
  if (std::ssize(waiting) == capacity)
    flush();
}

void SampleStream::flush() {
  if (waiting.empty())
    return;
  std::vector<Tensor> batch;
  for (const auto &[input, port] : llvm::zip(inputs, model.inputs())) {
    // A fixed batch is filled up with copies of a real sample, which the model is sure to take.
    int64_t rowBytes = input.byteSize() / capacity;
    for (int64_t row = waiting.size(); row < capacity && !port.batched; ++row)
      std::copy_n(input.data(), rowBytes, input.data() + row * rowBytes);
    batch.emplace_back(input.storage(), TensorLayout::rowMajor(shapeOf(port, waiting.size())));
  }

  std::vector<SampleOrigin> origins = std::exchange(waiting, {});
  Tensor results = inFile(origins.front().path, [&] { return model.run(batch)[0]; });
  std::vector<double> scores(elementCount(sampleResult));
  for (size_t row = 0; row < origins.size(); ++row) {
    results.read(row * scores.size(), scores.size(), DType::F64, scores.data());
    consumer(origins[row], scores);
  }
}

std::vector<std::string> listSampleFiles(const std::string &path) {
  std::error_code error;
  if (!fs::is_directory(path, error))
    return {path};

  std::vector<std::string> files;
  for (fs::recursive_directory_iterator at(path, error), end; !error && at != end;
       at.increment(error)) {
    std::error_code ignored;
    if (at->path().filename().string().starts_with('.'))
      at.disable_recursion_pending();
    else if (at->is_regular_file(ignored) &&
             (isNamedAsImage(at->path()) || isJpegOrPng(InputFile::open(at->path()))))
      files.push_back(at->path());
  }
  if (error)
    throw FileError(path, "cannot list the folder: " + error.message());
  if (files.empty())
    throw FileError(path, "the folder holds no JPEG or PNG images");
  llvm::sort(files);
  return files;
}

} // namespace tcc
