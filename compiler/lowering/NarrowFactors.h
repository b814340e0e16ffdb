#pragma once

// How the reduction of an anchor reads narrow elements.

#include "compiler/lowering/Region.h"

namespace tcc {

/// An element of `tensor` in the type that an anchor computes in.
Scalar widenElement(Scalar element, mlir::Value tensor);

/// The step of a convolution or matrix product, and the input as that step reads it: a word of
/// channels at a time if the weights are packed in words, and otherwise one element.
struct Factors {
  View input;
  decltype(ReductionSpec::step) step;
  /// The input channels that one step takes.
  int64_t word = 1;

  Factors(LinalgBuilder &b, BoundRegion &region);
};

/// The view of every `length`th element along `dim`, each as the word that starts there.
View asWords(LinalgBuilder &b, View view, int64_t dim, int64_t length);
/// A step of a product of two words.
Scalar addDot(Scalar sum, llvm::ArrayRef<Scalar> words);

} // namespace tcc
