#include "compiler/import/onnx/Survey.h"

#include "runtime/support/Text.h"

namespace tcc::onnx {

Survey::Survey(Model &model, GraphBuilder &g, const NodeList &nodes) : model(model), g(g) {
  visit(nodes, Place());
}

void Survey::visit(const NodeList &nodes, const Place &place) {
  for (const NodeProto *node : nodes) {
    require(++visited <= maxExpandedNodes, "the model has more than " +
                                               llvm::Twine(maxExpandedNodes) +
                                               " nodes once its functions are inlined");
    Model::Definition definition = model.define(*node, place.function);
    std::string op = node->qualifiedOp(), layer = place.prefix + layerName(*node);
    if (definition.function) {
      require(place.depth < maxNesting, "the function " + quote(op) +
                                            " calls itself, or calls are nested more than " +
                                            llvm::Twine(maxNesting) + " deep");
      visit(model.nodesOf(definition.function->body),
            {definition.function, layer + "/", place.inSubgraph, place.depth + 1});
    } else {
      g.countOp(op);
      if (!definition.handler) {
        unsupported.emplace_back(op, layer);
        blocked |= !place.inSubgraph;
      }
    }
    for (const AttributeProto &attribute : node->attributes)
      if (attribute.graph)
        visit(model.nodesOf(*attribute.graph),
              {place.function, place.prefix, /*inSubgraph=*/true, place.depth + 1});
  }
}

void Survey::noteUnsupported() const {
  for (const auto &[op, layer] : unsupported)
    g.noteUnsupported(op, layer);
}

} // namespace tcc::onnx
