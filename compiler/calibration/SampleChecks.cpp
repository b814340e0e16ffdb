#include "compiler/calibration/SampleChecks.h"

#include "runtime/support/Failure.h"
#include "runtime/support/Text.h"

#include <algorithm>
#include <cmath>

namespace tcc {
namespace {

/// Whether the values are all one number, or an image of one colour, whose channels differ once
/// they are normalized.
bool isBlank(const std::vector<double> &values, const Extents &shape) {
  auto repeats = [&](size_t run, size_t period) {
    for (size_t i = 0; i < values.size(); ++i)
      if (values[i] != values[i / run % period * run])
        return false;
    return true;
  };
  size_t rank = shape.size();
  return repeats(1, 1) || (rank >= 4 && shape[rank - 1] == 3 && repeats(1, 3)) ||
         (rank >= 3 && shape[rank - 3] == 3 && repeats(shape[rank - 2] * shape[rank - 1], 3));
}

} // namespace

void SampleChecks::add(const CalibrationBatch &batch) {
  for (size_t i = 0; i < batch.inputs.size(); ++i) {
    std::vector<double> values = valuesOf(batch.inputs[i]);
    if (std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
      throw FileError(batch.path, "the calibration data for input " +
                                      quote(model.inputs()[i].name) +
                                      " holds NaN; remove those samples");
    if (i < first.size()) {
      varies |= values != first[i];
      continue;
    }
    varies |= !isBlank(values, batch.inputs[i].shape());
    first.push_back(std::move(values));
    firstPath = batch.path;
  }
}

void SampleChecks::finish() const {
  if (first.empty())
    throw Error("the calibration data is empty; give samples like those that the model will see");
  if (!varies)
    throw FileError(
        firstPath,
        "the calibration data is constant; give samples like those that the model will see");
}

std::vector<double> valuesOf(const Tensor &tensor) {
  std::vector<double> values(tensor.size());
  tensor.read(0, tensor.size(), DType::F64, values.data());
  return values;
}

} // namespace tcc
