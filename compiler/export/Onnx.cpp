#include "compiler/export/Onnx.h"

#include "compiler/export/GraphWriter.h"
#include "compiler/export/Preparation.h"
#include "dialect/ControlOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/StateOps.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include <set>

using namespace mlir;

namespace tcc {
namespace {

std::string describeKind(Operation *op) {
  if (isa<HashOp, SeedOp, DropoutOp>(op))
    return "tcc's random numbers";
  return isa<StateOp, KeepOp>(op) ? "state" : "the op " + op->getName().getStringRef().str();
}

void refuseWhatOnnxLacks(Block &graph) {
  std::map<std::string, SetVector<std::string, std::vector<std::string>, std::set<std::string>>>
      layers;
  graph.walk([&](Operation *op) {
    if (!onnx::NodeWriters::all().find(op) && !op->hasTrait<OpTrait::IsTerminator>() &&
        !isa<ConstantOp, CheckOp, MeasureOp, IfOp, LoopOp>(op))
      layers[describeKind(op)].insert(quote(getLayerName(op->getLoc())));
  });
  std::string list;
  for (const auto &[kind, names] : layers)
    list += "\n  " + kind + ", in " + llvm::join(names, ", ");
  if (!list.empty())
    throw Error("ONNX cannot express these parts of the model, so compile it to a library:" + list);
}

} // namespace

void writeOnnx(func::FuncOp graph, const EntrySignature &signature,
               const onnx::Destination &destination) {
  onnx::prepareGraphs(graph->getParentOp());
  refuseWhatOnnxLacks(graph.front());
  onnx::GraphWriter writer;
  onnx::EncodedGraph encoded = writer.writeMain(graph.front(), signature);
  onnx::writeModel(destination, encoded, writer.initializers, writer.opset);
}

} // namespace tcc
