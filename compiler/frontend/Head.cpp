#include "compiler/frontend/Head.h"

#include "compiler/import/Import.h"
#include "dialect/ConvOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/LinearOps.h"
#include "dialect/ShapeOps.h"
#include "runtime/support/Failure.h"

using namespace mlir;

namespace tcc {
namespace {

/// The constant that `x` is a view or a cast of, and the dimension of that which `dim` has become.
std::pair<ConstantOp, int64_t> constantBehind(Value x, int64_t dim = 0) {
  for (Operation *op; (op = x.getDefiningOp()) && (isView(op) || isa<CastOp>(op));
       x = op->getOperand(0))
    if (auto transpose = dyn_cast<TransposeOp>(op); transpose && dim < rankOf(x))
      dim = transpose.getPermutation()[dim];
  return {x.getDefiningOp<ConstantOp>(), dim};
}

/// The last product that the scores depend on, or null.
Operation *findLastProduct(Value scores) {
  DenseSet<Operation *> needed{scores.getDefiningOp()};
  for (Operation &op : llvm::reverse(*scores.getParentBlock())) {
    if (!needed.contains(&op))
      continue;
    if (isa<LinearOp, MatmulOp, Conv2dOp>(op))
      return &op;
    for (Value operand : op.getOperands())
      needed.insert(operand.getDefiningOp());
  }
  return nullptr;
}

using Constants = SmallVector<std::pair<ConstantOp, int64_t>>;

/// The weights that are added to what follows from a product. Fails if any other meets that.
std::optional<Constants> findBiases(Operation *product) {
  Constants biases;
  SetVector<Operation *> following(product->user_begin(), product->user_end());
  for (size_t i = 0; i < following.size(); ++i) {
    Operation *op = following[i];
    following.insert_range(op->getUsers());
    for (Value operand : op->getOperands()) {
      ConstantOp constant = constantBehind(operand).first;
      if (!constant || !constant.getName() || countOf(constant) == 1 || !isFloat(dtypeOf(constant)))
        continue;
      if (!isa<AddOp>(op))
        return std::nullopt;
      biases.emplace_back(constant,
                          llvm::max_element(shapeOf(constant)) - shapeOf(constant).begin());
    }
  }
  return biases;
}

std::optional<Head> headOf(Value scores) {
  Operation *op = findLastProduct(scores);
  std::optional<Constants> found = op ? findBiases(op) : std::nullopt;
  if (!found)
    return std::nullopt;
  int64_t filterDim = isa<MatmulOp>(op) ? rankOf(op->getOperand(1)) - 1 : 0;
  Head head{.classes = extentOf(op->getOperand(1), filterDim).typical()};
  head.features = typicalCountOf(op->getOperand(1)) / std::max<int64_t>(head.classes, 1);
  for (Value weight : op->getOperands().drop_front())
    found->push_back(constantBehind(weight, rankOf(weight) > 1 ? filterDim : 0));
  for (auto [constant, dim] : *found) {
    if (!constant || !constant.getName() || !constant->hasOneUse() || dim >= rankOf(constant) ||
        shapeOf(constant)[dim] != head.classes)
      return std::nullopt;
    head.weights.push_back({constant.getName()->str(), shapeOf(constant).vec(), size_t(dim)});
  }
  return llvm::is_contained(sizesOf(scores), head.classes) ? std::optional(head) : std::nullopt;
}

} // namespace

Head findHead(MLIRContext &context, const std::string &path, const ImportOptions &options) {
  ImportedModel model = importModel(context, path, options);
  if (std::optional<Head> head = headOf(model.entry().front().getTerminator()->getOperand(0)))
    return *head;
  throw FileError(
      path, "its first output does not come from a linear layer or a convolution with weights "
            "of its own, so it has no head to replace; replace that in PyTorch");
}

} // namespace tcc
