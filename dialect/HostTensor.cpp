#include "dialect/HostTensor.h"

#include "mlir/IR/BuiltinAttributes.h"
#include "mlir/IR/BuiltinDialect.h"
#include "mlir/IR/DialectResourceBlobManager.h"
#include "mlir/IR/Matchers.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/xxhash.h"

#include <atomic>
#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

constexpr int64_t largestLiteral = 64;

template <typename T>
T read(const char *address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

template <typename T>
T readAs(DType dtype, const char *address) {
  auto real = [](double value) {
    if constexpr (std::is_integral_v<T>)
      return std::abs(value) < 0x1p63 ? static_cast<T>(value) : INT64_MIN;
    else
      return value;
  };
  auto half = [&](const llvm::fltSemantics &format) {
    return real(APFloat(format, APInt(16, read<uint16_t>(address))).convertToFloat());
  };
  switch (dtype) {
  case DType::Bool:
    return read<uint8_t>(address) != 0;
  case DType::U8:
    return read<uint8_t>(address);
  case DType::I8:
    return read<int8_t>(address);
  case DType::I16:
    return read<int16_t>(address);
  case DType::I32:
    return read<int32_t>(address);
  case DType::I64:
    return read<int64_t>(address);
  case DType::F16:
    return half(APFloat::IEEEhalf());
  case DType::BF16:
    return half(APFloat::BFloat());
  case DType::F32:
    return real(read<float>(address));
  case DType::F64:
    return real(read<double>(address));
  }
  llvm_unreachable("unknown element type");
}

template <typename T>
std::vector<T> toVector(const HostTensor &tensor) {
  std::vector<T> values;
  values.reserve(tensor.count());
  int64_t size = elementSize(tensor.dtype);
  forEachRun(tensor.layout, [&](Dims offsets, int64_t count, Dims steps) {
    for (int64_t i = 0; i < count; ++i)
      values.push_back(
          readAs<T>(tensor.dtype, tensor.data.get() + (offsets[0] + i * steps[0]) * size));
  });
  return values;
}

template <size_t Size>
void copyElements(const HostTensor &source, const HostTensor &destination) {
  char *to = const_cast<char *>(destination.data.get());
  const char *from = source.data.get();
  forEachRun({source.layout, destination.layout}, [&](Dims offsets, int64_t count, Dims steps) {
    for (int64_t i = 0; i < count; ++i)
      std::memcpy(to + (offsets[1] + i * steps[1]) * Size,
                  from + (offsets[0] + i * steps[0]) * Size, Size);
  });
}

std::shared_ptr<const char> borrow(const char *data) { return {std::shared_ptr<char>(), data}; }

} // namespace

void forEachRun(ArrayRef<Layout> layouts, function_ref<void(Dims, int64_t, Dims)> visit) {
  Dims shape = layouts.front().shape;
  if (product(shape) == 0)
    return;
  Shape offsets, steps(layouts.size(), 0);
  for (const Layout &layout : layouts)
    offsets.push_back(layout.offset);

  int64_t outerRank = shape.size(), count = 1;
  for (; outerRank > 0; --outerRank) {
    int64_t dim = outerRank - 1;
    bool continuesRun = true;
    for (auto [layout, step] : llvm::zip(layouts, steps)) {
      if (count == 1)
        step = layout.strides[dim];
      continuesRun &= shape[dim] == 1 || layout.strides[dim] == step * count;
    }
    if (!continuesRun)
      break;
    count *= shape[dim];
  }

  Shape position(outerRank, 0);
  for (int64_t dim = 0; dim >= 0;) {
    visit(offsets, count, steps);
    for (dim = outerRank - 1; dim >= 0; --dim) {
      bool wraps = ++position[dim] == shape[dim];
      for (auto [layout, offset] : llvm::zip(layouts, offsets))
        offset += layout.strides[dim] * (wraps ? 1 - shape[dim] : 1);
      if (!wraps)
        break;
      position[dim] = 0;
    }
  }
}

HostTensor HostTensor::allocate(DType dtype, Dims shape) {
  auto *data = static_cast<char *>(llvm::safe_calloc(product(shape), elementSize(dtype)));
  return {dtype, Layout::rowMajor(shape), std::shared_ptr<const char>(data, std::free)};
}

HostTensor HostTensor::of(ElementsAttr elements) {
  Dims shape = elements.getShapedType().getShape();
  DType dtype = *toDType(elements.getElementType());
  if (auto resource = dyn_cast<DenseResourceElementsAttr>(elements))
    return {dtype, Layout::rowMajor(shape), borrow(resource.getData().data())};

  auto literal = cast<DenseElementsAttr>(elements);
  Dims stored = literal.isSplat() ? Dims() : shape;
  HostTensor tensor{dtype, Layout::rowMajor(stored), borrow(literal.getRawData().data())};
  if (dtype == DType::Bool) {
    // MLIR packs a literal's bools into bits.
    tensor = allocate(dtype, stored);
    std::copy_n(literal.value_begin<bool>(), tensor.count(), tensor.elements<char>());
  }
  return tensor.view(tensor.layout.broadcastTo(shape));
}

void HostTensor::copyTo(const HostTensor &destination) const {
  switch (elementSize(dtype)) {
  case 1:
    return copyElements<1>(*this, destination);
  case 2:
    return copyElements<2>(*this, destination);
  case 4:
    return copyElements<4>(*this, destination);
  default:
    return copyElements<8>(*this, destination);
  }
}

HostTensor HostTensor::contiguous() const {
  if (layout.isRowMajor())
    return view({layout.shape, rowMajorStrides(layout.shape), layout.offset});
  HostTensor copy = allocate(dtype, shape());
  copyTo(copy);
  return copy;
}

std::vector<double> HostTensor::toDoubles() const { return toVector<double>(*this); }
std::vector<int64_t> HostTensor::toIntegers() const { return toVector<int64_t>(*this); }

std::string HostTensor::digest() const {
  llvm::XXH128_hash_t hash = llvm::xxh3_128bits(
      {elements<uint8_t>(), static_cast<size_t>(layout.span() * elementSize(dtype))});
  return llvm::formatv("{0:x} {1:x} {2} {3} {4}", hash.high64, hash.low64, dtypeName(dtype),
                       formatShape(shape()), formatShape(layout.strides));
}

ElementsAttr HostTensor::toAttribute(MLIRContext *context) const {
  auto type = RankedTensorType::get(shape(), toElementType(context, dtype));
  HostTensor dense = isSplat() && count() > 0 ? view({{}, {}, layout.offset}) : contiguous();
  ArrayRef<char> bytes(dense.elements<char>(), dense.count() * elementSize(dtype));
  if (dense.count() <= largestLiteral) {
    if (dtype == DType::Bool)
      return DenseElementsAttr::get(type, SmallVector<bool>(bytes.begin(), bytes.end()));
    return DenseElementsAttr::getFromRawBuffer(type, bytes);
  }
  // A resource must own its elements, aligned to their type.
  if (dense.data.use_count() == 0 ||
      reinterpret_cast<uintptr_t>(bytes.data()) % elementSize(dtype) != 0) {
    HostTensor copy = allocate(dtype, shape());
    std::memcpy(copy.elements<char>(), bytes.data(), bytes.size());
    return copy.toAttribute(context);
  }
  // MLIR would find a free name by counting up from the start each time.
  static std::atomic<int64_t> serial = 0;
  AsmResourceBlob blob(
      bytes, elementSize(dtype), [owner = dense.data](void *, size_t, size_t) {},
      /*dataIsMutable=*/false);
  return DenseResourceElementsAttr::get(type, "blob" + std::to_string(serial++), std::move(blob));
}

std::optional<HostTensor> getConstant(Value value) {
  ElementsAttr elements;
  if (!matchPattern(value, m_Constant(&elements)))
    return std::nullopt;
  return HostTensor::of(elements);
}

std::optional<double> getSplat(Value value) {
  std::optional<HostTensor> tensor = getConstant(value);
  if (!tensor || !tensor->isSplat() || tensor->count() == 0)
    return std::nullopt;
  return readAs<double>(tensor->dtype, tensor->elements<char>());
}

void releaseUnusedConstants(Operation *root) {
  DenseSet<const DialectResourceBlobManager::BlobEntry *> used;
  root->walk([&](Operation *op) {
    if (auto resource = op->getAttrOfType<DenseResourceElementsAttr>("value"))
      used.insert(resource.getRawHandle().getResource());
  });
  DialectResourceBlobManager &manager =
      DenseResourceElementsHandle::getManagerInterface(root->getContext()).getBlobManager();
  SmallVector<std::string> unused;
  manager.getBlobMap([&](const auto &blobs) {
    for (const auto &entry : blobs)
      if (!used.contains(&entry.second) && entry.second.getBlob() &&
          !entry.second.getBlob()->getData().empty())
        unused.push_back(entry.first().str());
  });
  for (const std::string &name : unused)
    manager.update(name, AsmResourceBlob());
}

} // namespace tcc
