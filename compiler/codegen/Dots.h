#pragma once

// What the schedule of a product needs to know when it multiplies words of narrow elements.

#include "compiler/target/Target.h"
#include "dialect/HostTensor.h"

namespace tcc {

/// Whether one instruction does a `tcc.dot` on this many lanes of words that hold `element`s.
bool hasDotInstruction(const Machine &machine, DType element, int64_t lanes);

/// Whether an instruction adds two products of bytes to each 16 bits of this many words.
bool hasShortDot(const Machine &machine, int64_t lanes);

/// Whether weights in bytes, joined into words along `dim`, suit a `tcc.dot` with `small_pairs`.
bool hasSmallPairs(const HostTensor &weights, int64_t dim);

/// Whether a step of a reduction holds a `tcc.dot` that takes several instructions.
bool splitsWords(mlir::Block &step, const Machine &machine, int64_t lanes);

/// Narrow weights as i32 words, each of which holds neighbours along `dim`.
HostTensor joinIntoWords(const HostTensor &weights, int64_t dim);

} // namespace tcc
