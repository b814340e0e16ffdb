#include "runtime/storage/Handles.h"

#include <array>
#include <dlpack/dlpack.h>

using namespace tcc;
using namespace tcc::capi;

namespace {

/// kDLBool, which headers before DLPack 0.8 lack.
constexpr uint8_t boolCode = 6;

/// In the order of DType.
constexpr std::array<uint8_t, 10> typeCodes = {boolCode, kDLUInt,  kDLInt,    kDLInt,   kDLInt,
                                               kDLInt,   kDLFloat, kDLBfloat, kDLFloat, kDLFloat};

DLDataType encodeType(DType type) {
  return {typeCodes[static_cast<size_t>(type)], static_cast<uint8_t>(8 * elementSize(type)), 1};
}

DType decodeType(DLDataType encoded) {
  for (size_t i = 0; i < typeCodes.size(); ++i) {
    const auto type = static_cast<DType>(i);
    if (encoded.code == typeCodes[i] && encoded.bits == 8 * elementSize(type) && encoded.lanes == 1)
      return type;
  }
  throw Failure(TCC_ERROR_UNSUPPORTED, "no storage holds the DLPack type with code " +
                                           std::to_string(encoded.code) + ", " +
                                           std::to_string(encoded.bits) + " bits and " +
                                           std::to_string(encoded.lanes) + " lanes");
}

/// Holds the memory, not the storage, so that resizing or sharing that leaves the export valid.
struct Export {
  Bytes memory;
  TensorLayout layout;
  DLManagedTensor managed{.dl_tensor = {.device = {kDLCPU, 0}}};
};

void releaseImported(void *context) {
  auto *managed = static_cast<DLManagedTensor *>(context);
  if (managed->deleter)
    managed->deleter(managed);
}

} // namespace

tcc_status tcc_tensor_to_dlpack(const tcc_tensor *tensor, DLManagedTensor **out) {
  return create(out, [&] {
    const Tensor &source = unwrap(tensor);
    void *data = source.data();
    auto *exported = new Export{source.storage()->bytes(), source.layout()};
    exported->managed.dl_tensor = {.data = data,
                                   .device = {kDLCPU, 0},
                                   .ndim = static_cast<int32_t>(source.shape().size()),
                                   .dtype = encodeType(source.dtype()),
                                   .shape = exported->layout.shape.data(),
                                   .strides = exported->layout.strides.data(),
                                   .byte_offset = 0};
    exported->managed.manager_ctx = exported;
    exported->managed.deleter = [](DLManagedTensor *self) {
      delete static_cast<Export *>(self->manager_ctx);
    };
    return &exported->managed;
  });
}

tcc_status tcc_tensor_from_dlpack(DLManagedTensor *managed, tcc_tensor **out) {
  return create(out, [&] {
    const DLTensor &source = required(managed, "managed")->dl_tensor;
    if (source.device.device_type != kDLCPU && source.device.device_type != kDLCUDAHost)
      throw Failure(TCC_ERROR_UNSUPPORTED, "the DLPack tensor is not in the CPU's memory");
    const DType type = decodeType(source.dtype);
    TensorLayout layout = makeLayout(source.ndim, source.shape, source.strides, 0);

    // With negative strides, the storage starts before the first element.
    const TensorLayout::Span span = layout.span();
    layout.offset = -span.first;
    char *start = static_cast<char *>(source.data);
    if (start)
      start += static_cast<int64_t>(source.byte_offset) - byteCount(type, layout.offset);
    return wrap(Tensor(Storage::borrow(type, start, span.count, releaseImported, managed), layout));
  });
}
