#pragma once

#include "compiler/import/pt2/Scope.h"

namespace tcc::pt2 {

/// Gives values to the names that a problem leaves without one, from what PyTorch recorded of them.
/// A value is a guess unless the record settles its type and shape.
class StandIns {
public:
  explicit StandIns(GraphBuilder &g) : g(g) {}

  /// Learns what the symbolic extents of a tensor are in this import.
  void learn(const TensorMeta &recorded, const Sizes &shape);
  /// Defines the names in `argument`.
  void define(Scope &scope, const Json &argument, bool dependsOnData);
  /// Defines an input as the example that the model was exported with.
  void defineAsExample(Scope &scope, const std::string &name);
  /// Marks the names in `argument`, which were computed from guesses, as guesses too, unless their
  /// records bear them out.
  void doubt(Scope &scope, const Json &argument);
  /// Whether any value that `argument` names, and that has been computed, depends on the inputs.
  bool dependsOnData(const Scope &scope, const Json &argument);

  /// False once `--input-shape` has changed the shapes of a static export.
  bool recordsHold = true;

private:
  std::optional<Sizes> shapeOf(const TensorMeta &recorded) const;
  void define(Scope &scope, const std::string &name, bool dependsOnData);

  GraphBuilder &g;
  llvm::StringMap<Extent> extentOfFormula;
};

} // namespace tcc::pt2
