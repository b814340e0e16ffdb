#pragma once

#include "compiler/import/onnx/Node.h"

#include <unordered_map>

namespace tcc::onnx {

/// Gives values to the names that a problem leaves without one. A value is a guess unless the file
/// records its type and shape, which is up to the exporter.
class StandIns {
public:
  explicit StandIns(GraphBuilder &g) : g(g) {}

  /// Learns what the file's symbols stand for in this import.
  void learn(const ValueInfoProto &input, const Sizes &shape);

  /// For an input of the model or of a subgraph.
  Operand ofInput(const ValueInfoProto &input, bool dependsOnData);
  /// For a result of a node of `graph` that failed, or was `computed` from guesses.
  Operand ofResult(const GraphProto &graph, Name name, const NodeProto &node,
                   const Operands &inputs, Operand computed);

private:
  const ValueInfoProto *findRecord(const GraphProto &graph, Name name);
  /// Nothing if the record has no shape, or a type that we lack.
  Operand fromRecord(const ValueInfoProto &record, bool dependsOnData);
  bool dependsOnData(const Operand &operand);

  GraphBuilder &g;
  std::unordered_map<Name, Extent> extentOfSymbol;
  /// False once `--input-shape` has overruled the file.
  bool recordsHold = true;
  std::unordered_map<const GraphProto *, std::unordered_map<Name, const ValueInfoProto *>> records;
};

} // namespace tcc::onnx
