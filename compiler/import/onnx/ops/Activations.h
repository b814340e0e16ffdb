#pragma once

#include "compiler/import/onnx/Node.h"

namespace tcc::onnx {

/// An activation with up to two parameters. It is an op, and fused and recurrent ops name it too.
struct Activation {
  struct Parameter {
    Name name;
    double otherwise;
  };
  Name name;
  std::vector<Parameter> parameters;
  Expr (*apply)(Expr x, double first, double second);
};

/// Matches any case. Throws for an unknown name.
const Activation &findActivation(Name name);

/// x * sigmoid(alpha * x).
Expr swish(Expr x, double alpha);

} // namespace tcc::onnx
