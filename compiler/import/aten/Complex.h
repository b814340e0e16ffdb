#pragma once

#include "compiler/import/aten/Call.h"
#include "compiler/import/compose/Fourier.h"

namespace tcc::aten {

bool hasComplex(const Arguments &arguments);

/// Builds an op that treats the real and the imaginary parts alike. Throws for any other op.
Object callOnParts(GraphBuilder &g, llvm::StringRef op, const Arguments &arguments);

/// A tensor or a number, complex or real, in floats of `dtype`, or of its own type if that is
/// absent.
compose::Complex partsOf(GraphBuilder &g, const Object &x, std::optional<DType> dtype = {});
Object objectOf(GraphBuilder &g, compose::Complex x);

} // namespace tcc::aten
