// What a `GraphBuilder` does with the weights that a model changes as it runs.

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/TrainingStep.h"
#include "dialect/StateOps.h"
#include "runtime/support/Text.h"

using namespace mlir;

namespace tcc {

std::string GraphBuilder::firstNameOf(StringRef name) const {
  auto weight = weights.find(name);
  return weight == weights.end() || weight->second.identity.empty()
             ? name.str()
             : firstNames.lookup(weight->second.identity);
}

void GraphBuilder::noteChangedWeight(StringRef name, Value changed) {
  if (!step || !step->noteChanged(name, changed))
    changedWeights[firstNameOf(name)] = changed;
}

std::set<std::string> GraphBuilder::getChangedWeights() const {
  auto names = llvm::make_first_range(changedWeights);
  return {names.begin(), names.end()};
}

bool GraphBuilder::mayBeState(Value x) const {
  return !options.train && (findState(x) || !options.ties.empty());
}

Value GraphBuilder::declareState(const DeclaredWeight &weight) {
  HostTensor initial = weight.load().contiguous();
  StringRef bytes(initial.elements<char>(), initial.count() * elementSize(initial.dtype));
  bool isZero = bytes.empty() || (bytes.front() == 0 && bytes.drop_front() == bytes.drop_back());
  return StateOp::create(builder, location, tensorType(weight.shape, weight.dtype),
                         firstNameOf(weight.name),
                         isZero ? nullptr : initial.toAttribute(builder.getContext()));
}

void GraphBuilder::keepState() {
  for (const auto &[name, value] : changedWeights) {
    if (!choice.state.contains(name))
      continue;
    const DeclaredWeight &weight = weights.at(name);
    std::optional<Refusal> refusal = attempt(name, [&, &name = name, value = value] {
      KeepOp::create(builder, location, name, reshape(cast(value, weight.dtype), weight.shape));
    });
    if (refusal)
      throw Error("the model changes the shape of " + quote(name) + ", so it cannot be kept");
  }
}

/// Dead ops are gone by now, so a weight that is left is one that matters.
void GraphBuilder::warnOfState() {
  std::vector<std::string> lost;
  for (Operation &op : *block)
    if (auto name = op.getAttrOfType<StringAttr>("name");
        name && changedWeights.contains(firstNameOf(name)))
      lost.push_back(name.str());
  if (!lost.empty())
    warn("the model changes " + listSome(lost) +
         " as it runs, but without --keep-state a compiled model keeps no state: every run starts "
         "from the saved values");
}

} // namespace tcc
