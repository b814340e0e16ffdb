#pragma once

#include "compiler/import/aten/Signature.h"
#include "compiler/import/pt2/Schema.h"

namespace tcc::pt2 {

/// How `--input-shape` differs from a static export.
struct NewShapes {
  /// The first extent of an input, as exported and now; equal if no input's changed.
  int64_t oldBatch = 1;
  Extent newBatch = 1;
};

/// Prepares a node for tensors whose shapes differ from those of a static export. Export writes
/// the sizes that the model's code computed as plain numbers, so an op that takes sizes is adapted
/// if only the batch changed, and otherwise refused.
void adaptToNewShapes(GraphBuilder &g, const NewShapes &shapes, const Node &node,
                      const Graph &graph, aten::Arguments &arguments);

/// Keeps `squeeze` from dropping a dynamic extent that happens to be one, as a batch often is.
void spareDynamicExtents(const Node &node, const Graph &graph, aten::Arguments &arguments);

/// Ends a message about a graph that does not fit its new shapes.
inline constexpr const char *dynamicShapesAdvice =
    "; the model was exported for other shapes than --input-shape gives: export it again with "
    "these shapes, or with dynamic_shapes";

} // namespace tcc::pt2
