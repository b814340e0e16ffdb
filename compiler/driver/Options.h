#pragma once

#include "compiler/frontend/TrainingOptions.h"
#include "compiler/import/Options.h"
#include "compiler/precision/Options.h"
#include "compiler/target/Target.h"
#include "compiler/tuning/Options.h"

#include <memory>

namespace tcc {

class CalibrationData;

struct PassOptions {
  bool optimize = true;
  bool winograd = true;
  /// Whether every liberty with rounding is off: see docs/numbers.md.
  bool exact = false;
  WeightType weights = WeightType::AsGiven;
  /// Patterns of the layers whose weights are not rounded.
  std::vector<std::string> keepFloat;
};

/// The options of every stage. Only the driver sees them all.
struct CompileOptions {
  ImportOptions source;
  TrainingStepOptions training;
  PrecisionOptions precision;
  /// Typical inputs: int8 needs them, with bf16 they measure the error, and they guide the rounding
  /// of weights.
  std::shared_ptr<CalibrationData> calibration;
  PassOptions passes;
  TargetOptions target;
  TuningOptions tuning;

  /// The symbol prefix; empty derives it from the output's name.
  std::string name;
  /// Whether the weights go into a file of their own, beside the library.
  bool separateWeights = false;
  /// Whether the model counts the time spent in each layer.
  bool profile = false;
};

} // namespace tcc
