#include "tools/tcc/Samples.h"

#include "runtime/support/Failure.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringRef.h"

#include <filesystem>

namespace tcc {
namespace {

namespace fs = std::filesystem;

/// Formats that we cannot read count too, so that they are reported and not passed over.
bool isNamedAsImage(const fs::path &path) {
  return llvm::is_contained(
      {".jpg", ".jpeg", ".png", ".avif", ".bmp", ".gif", ".heic", ".tif", ".tiff", ".webp"},
      llvm::StringRef(path.extension().string()).lower());
}

} // namespace

Option batchSizeOption() {
  return {"--batch-size", "N",
          "samples in each call of a model with a run-time batch (default: 16)"};
}

int64_t readBatchSize(const Arguments &arguments) {
  return arguments.integer("--batch-size", 16, 1, 1 << 20);
}

SampleStream::SampleStream(Model &model, const Arguments &arguments, Consumer consumer)
    : model(model), consumer(std::move(consumer)),
      format(model.inputs(), model.outputs(), arguments),
      capacity(format.fixedBatch.value_or(readBatchSize(arguments))),
      batch(format.newBatch(capacity)) {}

void SampleStream::addFile(const std::string &path) {
  ArrayPath arrayPath(path);
  InputFile file = InputFile::open(arrayPath.file);
  if (isJpegOrPng(file) || (isNamedAsImage(path) && detectFormat(file) == FileFormat::Unknown)) {
    format.readImage(file, batch, std::ssize(waiting));
    return commitRow({path});
  }
  std::optional<TensorFile> tensors = arrayPath.tryOpen();
  if (!tensors)
    rejectFormat(file, detectFormat(file), "a JPEG or PNG image or a file of arrays");
  ArraySamples samples = inFile(path, [&] { return ArraySamples(format, *tensors); });
  for (int64_t index = 0; index < samples.count(); ++index) {
    inFile(path, [&] { samples.read(index, batch, std::ssize(waiting)); });
    commitRow({path, index});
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
  std::vector<SampleOrigin> origins = std::exchange(waiting, {});
  Tensor results = inFile(origins.front().path,
                          [&] { return model.run(format.finish(batch, std::ssize(origins)))[0]; });
  std::vector<double> scores(elementCount(format.resultShape));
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
