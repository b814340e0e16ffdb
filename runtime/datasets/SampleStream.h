#pragma once

#include "runtime/datasets/SampleFormat.h"

#include <functional>

namespace tcc {

/// Where a sample came from.
struct SampleOrigin {
  std::string path;
  /// Its row, in a file of arrays.
  std::optional<int64_t> index;
};

/// Gathers the samples of any number of files into batches. Only one batch is held in memory.
class SampleStream {
public:
  /// Gets a row for each origin, which is valid during the call.
  using Consumer = std::function<void(const Batch &, std::span<const SampleOrigin>)>;

  /// A model with a fixed batch gets batches of that size instead of `batchSize`.
  SampleStream(SampleFormat format, int64_t batchSize, Consumer consumer);

  /// Adds an image, or the rows of a file of arrays. Throws `FileError` for a bad file.
  void addFile(const std::string &path);

  /// Passes on the samples that wait for their batch to fill.
  void flush();

private:
  /// The samples of a batch have the same shapes.
  void takeShapes(const std::string &path, const std::vector<Extents> &next);
  void commitRow(SampleOrigin origin);

  Consumer consumer;
  SampleFormat format;
  int64_t capacity;
  std::vector<Extents> shapes;
  Batch batch;
  std::vector<SampleOrigin> waiting;
};

} // namespace tcc
