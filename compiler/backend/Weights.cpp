#include "compiler/backend/Weights.h"

#include "runtime/support/Error.h"
#include "runtime/support/OutputFile.h"

#include "llvm/Support/MathExtras.h"
#include "llvm/Support/raw_ostream.h"

#include <exception>

namespace tcc {
namespace {

using Sink = std::function<void(std::string_view)>;

/// Holds an error back until `finish`, so that none is thrown through the frames of the writer.
class WeightsStream : public llvm::raw_ostream {
public:
  explicit WeightsStream(Sink sink) : raw_ostream(/*unbuffered=*/true), sink(std::move(sink)) {}

  void finish() const {
    if (failure)
      std::rethrow_exception(failure);
  }

private:
  void write_impl(const char *data, size_t size) override {
    position += size;
    try {
      if (!failure)
        sink({data, size});
    } catch (...) {
      failure = std::current_exception();
    }
  }
  uint64_t current_pos() const override { return position; }

  Sink sink;
  uint64_t position = 0;
  std::exception_ptr failure;
};

void streamPadded(const Weights &weights, Sink sink) {
  WeightsStream out(std::move(sink));
  if (weights.write)
    weights.write(out);
  if (out.tell() != weights.bytes)
    throw Error("internal error: the weights are not of their planned size");
  out.write_zeros(weights.paddedBytes() - weights.bytes);
  out.finish();
}

std::string_view bytesOf(const TccWeightsHeader &header) {
  return {reinterpret_cast<const char *>(&header), sizeof header};
}

} // namespace

uint64_t Weights::paddedBytes() const {
  return llvm::alignTo(bytes, weightsAlignment) + weightsAlignment;
}

void appendWeights(const Weights &weights, OutputFile &file) {
  file.checkRoomFor(weights.paddedBytes());
  streamPadded(weights, [&](std::string_view bytes) { file.write(bytes); });
}

TccWeightsHeader writeWeightsFile(const Weights &weights, OutputFile &file) {
  static_assert(sizeof(TccWeightsHeader) % weightsAlignment == 0, "the weights must stay aligned");
  TccWeightsHeader header = {TCC_WEIGHTS_MAGIC, TccWeightsVersion, weights.paddedBytes()};
  file.checkRoomFor(sizeof header + header.bytes);
  file.write(bytesOf(header));
  TccChecksum checksum = {};
  streamPadded(weights, [&](std::string_view bytes) {
    tccChecksumAdd(&checksum, bytes.data(), bytes.size());
    file.write(bytes);
  });
  header.checksum = tccChecksumValue(&checksum);
  file.overwrite(0, bytesOf(header));
  return header;
}

} // namespace tcc
