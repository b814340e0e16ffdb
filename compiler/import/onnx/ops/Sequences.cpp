#include "compiler/import/compose/Indexing.h"
#include "compiler/import/onnx/OpTable.h"
#include "compiler/import/onnx/ops/Slices.h"
#include "runtime/support/Text.h"

namespace tcc::onnx {
namespace {

/// Changing a sequence copies it, so a long one would cost the square of its length.
constexpr int64_t maxSequenceLength = 10'000;

void checkLength(int64_t length) {
  require(length <= maxSequenceLength,
          "a sequence may hold at most " + llvm::Twine(maxSequenceLength) + " tensors");
}

Value setSequence(Node &node, Sequence tensors) {
  checkLength(tensors.size());
  node.setOutput(0, Operand::of(std::move(tensors)));
  return {};
}

/// Input `i` as a position in the sequence of input 0, or if `orEnd` just past it. The last by
/// default.
int64_t position(Node &node, size_t i, bool orEnd = false) {
  int64_t length = node.sequence(0).size(), last = orEnd ? length : length - 1;
  int64_t given = node.has(i) ? node.knownInt(i, "the position") : last;
  require(given >= -length && given <= last, "position " + llvm::Twine(given) +
                                                 " is out of range for " +
                                                 countedNoun(length, "tensor"));
  return given < 0 ? given + length : given;
}

Value construct(Node &node) {
  Sequence tensors;
  for (size_t i = 0; i < node.inputCount(); ++i)
    tensors.push_back(node.stored(i));
  return setSequence(node, tensors);
}

Value insert(Node &node) {
  Sequence tensors = node.sequence(0);
  tensors.insert(tensors.begin() + position(node, 2, /*orEnd=*/true), node.stored(1));
  return setSequence(node, tensors);
}

Value erase(Node &node) {
  Sequence tensors = node.sequence(0);
  tensors.erase(tensors.begin() + position(node, 1));
  return setSequence(node, tensors);
}

Value splitToSequence(Node &node) {
  Value x = node.input(0);
  int64_t dim = node.axis(rankOf(x), 0);
  Sizes sizes = node.has(1) ? node.sizes(1, "the size of the parts") : Sizes(1);
  if (!node.has(1) || rankOf(node.stored(1)) == 0) {
    checkLength(floorDiv(extentOf(x, dim), sizes.front()).typical());
    sizes = compose::evenParts(extentOf(x, dim), sizes.front());
  }
  bool squeezed = !node.flag("keepdims", true) && !node.has(1);
  Sequence parts = splitInto(node.g, x, dim, sizes);
  for (Value &part : parts)
    part = node.g.narrow(squeezed ? node.g.squeeze(part, dim) : part, dtypeOf(node.stored(0)));
  return setSequence(node, parts);
}

Value concatFromSequence(Node &node) {
  GraphBuilder &g = node.g;
  Sequence parts = node.sequence(0);
  require(!parts.empty(), "the sequence is empty");
  DType dtype = dtypeOf(parts.front());
  bool stacked = node.flag("new_axis");
  int64_t rank = rankOf(parts.front()), dim = node.axis(rank + stacked);
  for (Value &part : parts) {
    require(rankOf(part) == rank, "the tensors differ in rank");
    part = stacked ? g.unsqueeze(g.widen(part), dim) : g.widen(part);
  }
  node.setResultAs(dtype, g.concat(parts, dim));
  return {};
}

Value forward(Node &node) {
  node.setOutput(0, node.operand(0));
  return {};
}

} // namespace

void addSequenceOps(OpTable &ops) {
  ops.add("SequenceEmpty", [](Node &node) {
    node.ignore("dtype");
    return setSequence(node, {});
  });
  ops.add("SequenceConstruct", construct);
  ops.add("SequenceInsert", insert);
  ops.add("SequenceErase", erase);
  ops.add("SequenceAt", [](Node &node) { return node.sequence(0)[position(node, 1)]; });
  ops.add("SequenceLength",
          [](Node &node) { return node.g.fullInt({}, DType::I64, node.sequence(0).size()); });
  ops.add("SplitToSequence", splitToSequence);
  ops.add("ConcatFromSequence", concatFromSequence);
  ops.add("Optional", [](Node &node) {
    node.ignore("type");
    return forward(node);
  });
  ops.add("OptionalGetElement", [](Node &node) {
    require(node.has(0), "the optional value is absent");
    return forward(node);
  });
  ops.add("OptionalHasElement", [](Node &node) {
    return node.g.fullInt({}, DType::Bool, static_cast<bool>(node.operand(0)));
  });
}

} // namespace tcc::onnx
