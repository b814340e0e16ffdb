#pragma once

// What a model takes and gives, as the importers find it and the back end publishes it.

#include "extents/Ranges.h"
#include "runtime/support/DType.h"

#include "llvm/ADT/STLExtras.h"

#include <string>
#include <vector>

namespace tcc {

/// One input or output of a model: a dense row-major array.
struct Port {
  std::string name;
  DType dtype;
  /// With `batched`, the first extent is that of one sample.
  std::vector<int64_t> shape;
  bool batched = false;
  /// In a model with run-time extents other than a batch, every port has its true shape here, and
  /// its typical one in `shape`.
  Sizes sizes;
};

/// An extent that no call gives. The instance keeps it, starting from zero.
struct KeptLength {
  Symbol symbol;
  /// Its value after a call.
  Extent next;
};

/// What varies from call to call. A model whose ports are `batched` has one symbol, its batch.
struct OpenExtents {
  /// In order of first appearance. Each extent of an input is a constant, or a positive multiple of
  /// one of these plus a constant, or a formula of those that such extents settle.
  std::vector<Symbol> symbols;
  /// Beyond the symbols' ranges, in the order in which to check them.
  std::vector<Condition> conditions;
  Reasons reasons;
  std::vector<KeptLength> lengths;
  /// Those whose values come from the data, as the model runs.
  std::vector<Symbol> measured;

  bool dependsOnData(Extent x) const {
    return !measured.empty() &&
           x.dependsOn([&](const Symbol &symbol) { return llvm::is_contained(measured, symbol); });
  }
  /// Whether the instance holds such an output, since no caller can know its size.
  bool isHeld(const Port &port) const {
    return llvm::any_of(port.sizes, [&](Extent x) { return dependsOnData(x); });
  }

  /// Those that a call gives, the lengths, and the measured ones.
  std::vector<Symbol> allSymbols() const {
    std::vector<Symbol> all = symbols;
    for (const KeptLength &length : lengths)
      all.push_back(length.symbol);
    llvm::append_range(all, measured);
    return all;
  }
};

/// The name of a model's only entry point, unless the user gives another.
inline constexpr std::string_view defaultEntryName = "run";

struct EntrySignature {
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  OpenExtents extents;
  std::string name{defaultEntryName};
  /// See `tcc_state_descriptor`.
  int64_t capacity = 0;
};

/// A `tcc_training_array`.
struct TrainingArray {
  Port port;
  int64_t role;
  int64_t source = -1;
};

/// The arrays of a training step, which holds `batch` samples.
struct TrainingSignature {
  bool hasTrainingMode = false;
  int64_t batch = 1;
  std::vector<TrainingArray> arrays;
  /// Empty unless the step is open. The symbols are then the model's, in its order.
  OpenExtents extents;
};

} // namespace tcc
