#pragma once

#include "runtime/io/OrderedJobs.h"
#include "runtime/io/Saver.h"
#include "runtime/support/OutputFile.h"

namespace tcc {

/// Some elements of a tensor in row-major order, as the type that the file is to have.
struct ElementRange {
  const Tensor *tensor = nullptr;
  DType dtype = DType::U8;
  int64_t first = 0;
  int64_t count = 0;

  static ElementRange all(const Tensor &tensor, DType dtype) {
    return {&tensor, dtype, 0, tensor.size()};
  }

  int64_t byteSize() const { return count * elementSize(dtype); }
};

/// Writes tensors into a file a megabyte at a time, compressing on all CPUs. The file lags behind
/// the calls, so whatever touches it goes through `then`.
class TensorOutput {
public:
  TensorOutput(OutputFile &file, uint64_t totalBytes, Saver::Progress progress)
      : file(file), totalBytes(totalBytes), progress(std::move(progress)) {}

  /// Reads a tensor. The caller drops it before it reads the next.
  Tensor load(const PendingTensor &tensor);

  /// Writes `prefix` and `elements` as one stream, and returns the CRC of what was compressed.
  uint32_t writeStream(Compression compression, std::string_view prefix,
                       const ElementRange &elements = {});

  void write(std::string bytes);
  void then(std::function<void()> step) { jobs.then(std::move(step)); }
  void finish() { jobs.finish(); }

  OutputFile &file;

private:
  uint64_t doneBytes = 0;
  uint64_t totalBytes;
  Saver::Progress progress;
  /// The last storage that had to be decompressed whole, kept for further views of it.
  const LazyStorage *heldSource = nullptr;
  StoragePtr held;
  OrderedJobs jobs;
};

// The writers behind Saver::save.
using PendingTensors = std::vector<PendingTensor>;
void writeTorchZip(const PendingTensors &tensors, TensorOutput &output);
void writeSafetensors(const PendingTensors &tensors, TensorOutput &output);
void writeNpy(const PendingTensor &tensor, TensorOutput &output);
void writeNpz(const PendingTensors &tensors, TensorOutput &output);
void writeFtz(const PendingTensors &tensors, TensorOutput &output);

/// "[1,2,3]".
std::string jsonList(const Extents &numbers);

} // namespace tcc
