#pragma once

#include "runtime/support/Failure.h"
#include "runtime/training/Rows.h"

#include <functional>

namespace tcc {

/// What a model should give for each sample.
struct Labels {
  /// `entry` has a row for each of `samples`, though extents of 1 may stand anywhere.
  Labels(std::string path, const TensorEntry &entry, int64_t samples)
      : source(std::move(path)), dtype(entry.dtype), shape(withoutOnes(entry.shape())),
        rows(entry, samples) {
    if (samples != 1)
      shape.erase(shape.begin());
  }

  /// The file or folder, for messages; empty for labels in memory.
  std::string source;
  DType dtype;
  /// Of one sample's, without extents of 1.
  Extents shape;
  ArrayRows rows;
  /// Classes that were found by name are numbered from 0.
  bool fromNames = false;
};

/// Labelled samples, which are read when they are asked for.
struct Dataset {
  int64_t size() const { return labels.rows.count; }

  /// As for the labels.
  std::string source;
  /// Gives these samples, in the types and shapes of a model's `SampleLayout`.
  std::function<Batch(std::span<const int64_t> samples)> read;
  Labels labels;
  /// Set for samples that any thread may read. They are varied as for training, by the seed and
  /// each sample's number.
  std::function<Batch(std::span<const int64_t> samples, uint64_t seed)> readForTraining;
};

/// As `inFile`, unless `source` is empty.
template <typename Body>
auto inSource(const std::string &source, const Body &body) {
  return source.empty() ? body() : inFile(source, body);
}

} // namespace tcc
