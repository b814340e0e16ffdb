#include "runtime/datasets/SampleStream.h"

#include "runtime/image/ImageFolder.h"
#include "runtime/support/Failure.h"

#include <utility>

namespace tcc {

SampleStream::SampleStream(SampleFormat sampleFormat, int64_t batchSize, Consumer consumer)
    : consumer(std::move(consumer)), format(std::move(sampleFormat)),
      capacity(format.layout.fixedBatch.value_or(batchSize)) {}

void SampleStream::addFile(const std::string &path) {
  ArrayPath arrayPath(path);
  InputFile file = InputFile::open(arrayPath.file);
  if (isJpegOrPng(file) || (isNamedAsImage(path) && detectFormat(file) == FileFormat::Unknown)) {
    takeShapes(path, format.imageFileShapes());
    format.readImage(file, batch, std::ssize(waiting));
    return commitRow({path});
  }
  std::optional<TensorFile> tensors = arrayPath.tryOpen();
  if (!tensors)
    rejectFormat(file, detectFormat(file), "a JPEG or PNG image or a file of arrays");
  ArraySamples samples = inFile(path, [&] { return ArraySamples(format, *tensors); });
  takeShapes(path, samples.shapes);
  for (int64_t index = 0; index < samples.count(); ++index) {
    inFile(path, [&] { samples.read(index, batch, std::ssize(waiting)); });
    commitRow({path, index});
  }
}

void SampleStream::takeShapes(const std::string &path, const std::vector<Extents> &next) {
  if (next == shapes)
    return;
  inFile(path, [&] { format.layout.checkExtents(next); });
  flush();
  batch = format.newBatch(capacity, next);
  shapes = next;
}

void SampleStream::commitRow(SampleOrigin origin) {
  waiting.push_back(std::move(origin));
  if (std::ssize(waiting) == capacity)
    flush();
}

void SampleStream::flush() {
  if (waiting.empty())
    return;
  const std::vector<SampleOrigin> origins = std::exchange(waiting, {});
  Batch filled;
  for (const Tensor &rows : batch)
    filled.push_back(rowsOf(rows, 0, std::ssize(origins)));
  consumer(filled, origins);
}

} // namespace tcc
