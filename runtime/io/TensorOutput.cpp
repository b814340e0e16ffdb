#include "runtime/io/TensorOutput.h"

#include "runtime/io/LazyStorage.h"

namespace tcc {

Tensor TensorOutput::load(const PendingTensor &pending) {
  const LazyStorage *source = pending.source.storage.get();
  if (source != heldSource)
    held = nullptr;
  Tensor tensor = pending.source.loadAlone();
  heldSource = source;
  if (!source->hasRandomAccess())
    held = tensor.storage();
  const bool roundsFirst =
      pending.roundedTo != pending.dtype && pending.roundedTo != tensor.dtype();
  return roundsFirst ? tensor.castTo(pending.roundedTo) : tensor;
}

void TensorOutput::write(std::string bytes) {
  if (!bytes.empty())
    then([this, bytes = std::move(bytes)] { file.write(bytes); });
}

uint32_t TensorOutput::writeStream(Compression compression, std::string_view prefix,
                                   const ElementRange &elements) {
  const int64_t width = elementSize(elements.dtype);
  const int64_t elementsPerPiece = (1 << 20) / width;
  Framing framing(compression.algorithm);
  write(framing.header());

  auto writePiece = [&](Bytes piece, bool last) {
    framing.update(piece.view());
    if (compression.enabled()) {
      jobs.add(
          piece.size(), [=] { return deflatePiece(piece.view(), compression.level, last); },
          [this](const std::string &compressed) { file.write(compressed); });
    } else {
      jobs.finish();
      file.write(piece.view());
    }
  };
  if (!prefix.empty() || elements.count == 0)
    writePiece(Bytes::copyOf(prefix), elements.count == 0);
  for (int64_t done = 0; done < elements.count; done += elementsPerPiece) {
    const int64_t count = std::min(elementsPerPiece, elements.count - done);
    const Bytes piece = Bytes::allocate(count * width);
    elements.tensor->read(elements.first + done, count, elements.dtype, piece.data());
    writePiece(piece, done + count == elements.count);
    doneBytes += piece.size();
    if (progress)
      progress(doneBytes, totalBytes);
  }
  write(framing.trailer());
  return framing.crc();
}

std::string jsonList(const Extents &numbers) {
  std::string text = "[";
  for (int64_t number : numbers)
    text += (text.size() > 1 ? "," : "") + std::to_string(number);
  return text + "]";
}

} // namespace tcc
