#include "compiler/import/onnx/StandIns.h"

#include "compiler/import/onnx/TensorLoader.h"

namespace tcc::onnx {
namespace {

/// For an open extent. Most networks can halve it as often as they do.
constexpr int64_t someExtent = 64;

bool readsOnlyShapes(const NodeProto &node) {
  return llvm::is_contained({"Shape", "Size", "SequenceLength", "OptionalHasElement"}, node.op);
}

bool hasSubgraph(const NodeProto &node) {
  return llvm::any_of(node.attributes, [](const AttributeProto &given) { return given.graph; });
}

} // namespace

void StandIns::learn(const ValueInfoProto &input, const Sizes &shape) {
  if (!input.shape)
    return;
  for (auto [dimension, extent] : llvm::zip(*input.shape, shape)) {
    if (dimension.extent >= 0)
      recordsHold &= extent == dimension.extent;
    else if (!dimension.symbol.empty())
      recordsHold &= extentOfSymbol.try_emplace(dimension.symbol, extent).first->second == extent;
  }
}

const ValueInfoProto *StandIns::findRecord(const GraphProto &graph, Name name) {
  auto [entry, isNew] = records.try_emplace(&graph);
  if (isNew)
    for (const auto &record : llvm::concat<const ValueInfoProto>(graph.valueInfos, graph.outputs))
      entry->second.emplace(record.name, &record);
  auto found = entry->second.find(name);
  return found == entry->second.end() ? nullptr : found->second;
}

Operand StandIns::fromRecord(const ValueInfoProto &record, bool dependsOnData) {
  std::optional<DType> dtype = findType(record.type);
  if (!dtype || !record.shape || record.shape->size() > maxRank)
    return {};
  Sizes shape;
  bool isGuess = !recordsHold || !dependsOnData;
  for (const Dimension &dimension : *record.shape) {
    auto bound = extentOfSymbol.find(dimension.symbol);
    isGuess |= dimension.extent < 0 && bound == extentOfSymbol.end();
    shape.push_back(dimension.extent >= 0           ? dimension.extent
                    : bound != extentOfSymbol.end() ? bound->second
                    : shape.empty()                 ? 1
                                                    : someExtent);
  }
  if (product(shape.typical()) > maxElements)
    return {};
  return {.tensor = g.standIn(shape, *dtype, dependsOnData), .isGuess = isGuess};
}

bool StandIns::dependsOnData(const Operand &operand) {
  auto isData = [&](Value tensor) { return tensor && !g.tryEvaluate(tensor); };
  return operand.sequence ? llvm::any_of(*operand.sequence, isData) : isData(operand.tensor);
}

Operand StandIns::ofInput(const ValueInfoProto &input, bool dependsOnData) {
  if (Operand recorded = fromRecord(input, dependsOnData))
    return recorded;
  return {.tensor = g.standIn({1}, DType::F32, dependsOnData), .isGuess = true};
}

Operand StandIns::ofResult(const GraphProto &graph, Name name, const NodeProto &node,
                           const Operands &inputs, Operand computed) {
  auto isData = [&](const Operand &operand) { return dependsOnData(operand); };
  bool fromData =
      computed ? isData(computed)
               : !readsOnlyShapes(node) && (hasSubgraph(node) || llvm::any_of(inputs, isData));
  const ValueInfoProto *record = findRecord(graph, name);
  Operand recorded = record ? fromRecord(*record, fromData) : Operand();
  if (recorded && (!recorded.isGuess || !computed))
    return recorded;
  if (!computed) {
    // Most ops give something like their first input.
    Value first = inputs.empty() ? Value() : inputs.front().tensor;
    computed.tensor = first ? g.standIn(sizesOf(first), dtypeOf(first), fromData)
                            : g.standIn({1}, DType::F32, fromData);
  }
  computed.isGuess = true;
  return computed;
}

} // namespace tcc::onnx
