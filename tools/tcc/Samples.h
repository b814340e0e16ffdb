#pragma once

#include "tools/tcc/SampleFormat.h"

#include <functional>

namespace tcc {

/// Where a sample came from.
struct SampleOrigin {
  std::string path;
  /// Its row, in a file of arrays.
  std::optional<int64_t> index;
};

/// Feeds any number of samples through a model, a batch at a time, whatever batch it was compiled
/// for. Only one batch is held in memory.
class SampleStream {
public:
  /// Gets a sample's part of the model's first output.
  using Consumer = std::function<void(const SampleOrigin &, std::span<const double>)>;

  /// Throws `Error` if the model's inputs and first output are not one row per sample.
  SampleStream(Model &model, const Arguments &arguments, Consumer consumer);

  /// The shape of a sample's part of the first output.
  const Extents &resultShape() const { return format.resultShape; }

  /// Adds an image, or the rows of a file of arrays. Throws `FileError` for a bad file.
  void addFile(const std::string &path);

  /// Runs the samples that wait for their batch to fill.
  void flush();

private:
  void commitRow(SampleOrigin origin);

  Model &model;
  Consumer consumer;
  SampleFormat format;
  int64_t capacity;
  Batch batch;
  std::vector<SampleOrigin> waiting;
};

/// The samples in one call of a model with a run-time batch.
Option batchSizeOption();
int64_t readBatchSize(const Arguments &arguments);

/// `path` itself, or the images in and below the folder that it is, sorted. Hidden files are left
/// out.
std::vector<std::string> listSampleFiles(const std::string &path);

} // namespace tcc
