#pragma once

#include "compiler/signature/Signature.h"

#include <map>

namespace tcc {

/// Something that stops a model, other than an op that tcc lacks.
struct Problem {
  /// Empty if it lies in no op.
  std::string op;
  std::string cause;
  std::vector<std::string> layers;
};

struct ModelSummary {
  std::string format;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  OpenExtents extents;
  int64_t parameters = 0;
  /// How often each op occurs, by its name in the model's format.
  std::map<std::string, int64_t> ops;
  /// The ops that tcc lacks, each with the layers that use it.
  std::map<std::string, std::vector<std::string>> unsupported;
  std::vector<Problem> problems;
  /// The message that compiling would fail with, which lists both kinds.
  std::string problem;
};

} // namespace tcc
