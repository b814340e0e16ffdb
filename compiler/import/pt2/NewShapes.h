#pragma once

#include "compiler/import/aten/Signature.h"
#include "compiler/import/pt2/Scope.h"

namespace tcc::pt2 {

/// Prepares a node for tensors whose shapes differ from those of a static export. Export writes
/// the sizes that the model's code computed as plain numbers, so an op that takes sizes is adapted
/// if only the batch changed, and otherwise refused.
void adaptToNewShapes(const Node &node, Scope &scope, aten::Arguments &arguments);

/// Ends a message about a graph that does not fit its new shapes.
inline constexpr const char *dynamicShapesAdvice =
    "; the model was exported for other shapes than --input-shape gives: export it again with "
    "these shapes, or with dynamic_shapes";

} // namespace tcc::pt2
