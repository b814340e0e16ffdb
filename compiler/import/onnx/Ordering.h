#pragma once

#include "runtime/io/onnx/Proto.h"

namespace tcc::onnx {

/// What messages call a node: its name, after its PyTorch module if the file records one.
std::string layerName(const NodeProto &node);

using NodeList = std::vector<const NodeProto *>;

/// The nodes that compute `results`, each after those that it reads, and otherwise in the file's
/// order. Throws on a cycle, and on a tensor that is computed twice.
NodeList orderNodes(const GraphProto &graph, const std::vector<ValueInfoProto> &results);

} // namespace tcc::onnx
