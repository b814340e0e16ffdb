#pragma once

#include <vector>

namespace mlir {
class Block;
} // namespace mlir

namespace tcc {

/// Proves that a model may be run on any split of a batch into chunks: that sample i of each
/// batched output depends on sample i of the batched inputs alone, and neither on i nor on the
/// batch size.
///
/// `first` and `second` are the bodies of the model's function, as imported into one context for
/// two different batches above one. Returns for each output whether its first dimension is the
/// batch; the other outputs do not depend on the batched inputs. Throws an `Error` that names the
/// layer where the proof fails.
std::vector<bool> verifyBatchIndependence(mlir::Block &first, mlir::Block &second,
                                          const std::vector<bool> &batchedInputs);

} // namespace tcc
