#include "compiler/import/compose/Losses.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Norms.h"

namespace tcc::onnx {
namespace {

Value classLoss(Node &node, Value logProbabilities) {
  using compose::LossReduction;
  auto reduction = node.choice<LossReduction>(
      "reduction",
      {{"mean", LossReduction::Mean}, {"sum", LossReduction::Sum}, {"none", LossReduction::None}});
  std::optional<int64_t> ignored;
  if (node.hasAttribute("ignore_index"))
    ignored = node.integer("ignore_index");
  require(isInteger(dtypeOf(node.stored(1))), "the targets must be integers");
  Value targets = node.g.cast(node.input(1), DType::I64);
  return compose::nllLoss(node.g, logProbabilities, targets, node.optionalInput(2), reduction,
                          ignored)
      .loss;
}

Value crossEntropy(Node &node) {
  Value logProbabilities = logSoftmax(node.g, node.inputOfRank(0, 2), 1);
  node.setResult(logProbabilities, 1);
  return classLoss(node, logProbabilities);
}

} // namespace

void addLossOps(OpTable &ops) {
  ops.add("NegativeLogLikelihoodLoss",
          [](Node &node) { return classLoss(node, node.inputOfRank(0, 2)); });
  ops.add("SoftmaxCrossEntropyLoss", crossEntropy);
}

} // namespace tcc::onnx
