#include "compiler/import/onnx/Model.h"

namespace tcc::onnx {
namespace {

std::optional<int64_t> versionOf(Name domain, llvm::ArrayRef<OpsetImport> opsets) {
  std::optional<int64_t> version;
  for (const OpsetImport &opset : opsets)
    if (opset.domain == domain)
      version = std::max(opset.version, version.value_or(0));
  return version;
}

} // namespace

Model::Model(const InputFile &file)
    : content(file.loadAll()), proto(parseModel(content.view())), tensors(file, content.view()) {
  for (const FunctionProto &function : proto.functions)
    functions[{function.domain, function.name, function.overload}] = &function;
}

Model::Definition Model::define(const NodeProto &node, const FunctionProto *within) const {
  if (auto found = functions.find({node.domain, node.op, node.overload}); found != functions.end())
    return {.function = found->second};

  std::optional<int64_t> opset = within ? versionOf(node.domain, within->opsets) : std::nullopt;
  if (!opset)
    opset = versionOf(node.domain, proto.opsets);
  if (node.domain.empty()) {
    require(opset.has_value(), "the model uses standard ops, but does not say of which opset");
    // Not is unchanged since opset 1, which is what a model of that op alone may still declare.
    require(*opset >= oldestOpset || node.op == "Not",
            "the model uses opset " + llvm::Twine(*opset) + ", but the oldest that tcc reads is " +
                llvm::Twine(oldestOpset) + "; upgrade it with onnx.version_converter");
  }
  int64_t version = opset.value_or(1);
  return {.handler = OpTable::get().find(node.qualifiedOp(), version), .opset = version};
}

const NodeList &Model::nodesOf(const GraphProto &graph) {
  if (auto found = orders.find(&graph); found != orders.end())
    return found->second;
  return orders[&graph] = orderNodes(graph, graph.outputs);
}

int64_t Model::opset() const { return versionOf("", proto.opsets).value_or(0); }

} // namespace tcc::onnx
