#include "compiler/evaluate/Irregular.h"

#include "compiler/evaluate/Numbers.h"

#include <cstring>
#include <numeric>

namespace tcc {
namespace {

template <typename Number>
HostTensor sortRows(SortOp op, const std::vector<Number> &values) {
  HostTensor result = HostTensor::allocate(DType::I64, shapeOf(op));
  int64_t *next = result.elements<int64_t>();
  std::vector<int64_t> order(shapeOf(op.getInput()).back());
  for (size_t start = 0; start < values.size(); start += order.size()) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, [&, descending = op.getDescending()](int64_t i, int64_t j) {
      Number low = values[start + (descending ? j : i)],
             high = values[start + (descending ? i : j)];
      if (low == high || (std::isnan(low) && std::isnan(high)))
        return i < j;
      return low < high || std::isnan(high);
    });
    next = std::copy_n(order.begin(), shapeOf(op).back(), next);
  }
  return result;
}

} // namespace

HostTensor evaluateSort(SortOp op, const HostTensor &x) {
  return isFloat(x.dtype) ? sortRows(op, x.toDoubles()) : sortRows(op, x.toIntegers());
}

HostTensor evaluateScatter(ScatterOp op, llvm::ArrayRef<HostTensor> operands) {
  HostTensor result = HostTensor::allocate(operands[0].dtype, shapeOf(op)),
             updates = operands[2].contiguous();
  operands[0].copyTo(result);
  Dims shape = updates.shape();
  int64_t inner = product(shape.drop_front(op.getDim() + 1)), count = shape[op.getDim()];
  int64_t extent = result.shape()[op.getDim()], size = elementSize(result.dtype);
  std::vector<int64_t> indices =
      operands[1].view(operands[1].layout.broadcastTo(shape)).toIntegers();
  for (int64_t i = 0; i < std::ssize(indices); ++i) {
    if (indices[i] < 0 || indices[i] >= extent)
      continue;
    int64_t place = (i / inner / count * extent + indices[i]) * inner + i % inner;
    if (!op.getKind()) {
      std::memcpy(result.elements<char>() + place * size, updates.elements<char>() + i * size,
                  size);
      continue;
    }
    withComputeType(result.dtype, [&]<typename Element>(Element) {
      Element &target = result.elements<Element>()[place];
      target = combine(*op.getKind(), target, updates.elements<Element>()[i]);
    });
  }
  return result;
}

} // namespace tcc
