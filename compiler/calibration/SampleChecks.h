#pragma once

#include "compiler/calibration/CalibrationData.h"

namespace tcc {

/// Refuses calibration data from which no range can be learnt. Throws `Error`.
class SampleChecks {
public:
  explicit SampleChecks(const Model &model) : model(model) {}

  void add(const CalibrationBatch &batch);
  /// Once all batches have been added.
  void finish() const;

private:
  const Model &model;
  /// The first batch's values of each input, and its file.
  std::vector<std::vector<double>> first;
  std::string firstPath;
  bool varies = false;
};

/// The elements in row-major order.
std::vector<double> valuesOf(const Tensor &tensor);

} // namespace tcc
