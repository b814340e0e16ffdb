// What a `GraphBuilder` can tell about a value before the model runs.

#include "compiler/import/GraphBuilder.h"
#include "dialect/ElementwiseOps.h"
#include "extents/Text.h"

using namespace mlir;

namespace tcc {
namespace {

/// The most elements that an importer may compute in one tensor, to learn a shape or an index.
constexpr int64_t maxEvaluatedElements = int64_t{1} << 28;

[[noreturn]] void refuseData(StringRef what) {
  throw DefiniteError(what.str() + " depends on the data, but must be known when compiling");
}

std::optional<Sizes> wholeNumbers(const std::optional<ExtentValues> &values) {
  if (!values || !llvm::all_of(values->elements, std::mem_fn(&Ratio::isWhole)))
    return std::nullopt;
  return Sizes(llvm::map_to_vector(values->elements, std::mem_fn(&Ratio::numerator)));
}

} // namespace

std::optional<HostTensor> GraphBuilder::tryEvaluate(Value x) {
  if (isOpen(x) || countOf(x) > maxEvaluatedElements)
    return std::nullopt;
  return evaluator.evaluate(x);
}

HostTensor GraphBuilder::evaluate(Value x, StringRef what) {
  if (std::optional<HostTensor> value = tryEvaluate(simplifyExtents(x)))
    return *value;
  if (std::optional<Sizes> extents = exactExtents(x))
    extents->fixed();
  refuseData(what);
}

std::optional<Sizes> GraphBuilder::exactExtents(Value x) {
  if (!isOpenModel)
    return std::nullopt;
  std::optional<ExtentValues> values = extentEvaluator.evaluate(x);
  return values && (values->isRounded || values->isEstimate) ? std::nullopt : wholeNumbers(values);
}

std::optional<Sizes> GraphBuilder::tryEvaluateExtents(Value x) {
  if (std::optional<HostTensor> constant = tryEvaluate(x))
    return Sizes(constant->toIntegers());
  if (std::optional<Sizes> exact = exactExtents(x); exact || !isOpenModel)
    return exact;
  std::optional<ExtentValues> values = extentEvaluator.evaluate(x);
  std::optional<Sizes> likely = values && values->isEstimate ? std::nullopt : wholeNumbers(values);
  if (likely)
    checkAtRunTime(
        compare(Comparison::Ne, reshape(cast(x, DType::I64), countOf(x)), extents(*likely)),
        "the model computes a size with floats, and for these extents their rounding changes it");
  return likely;
}

Sizes GraphBuilder::evaluateExtents(Value x, StringRef what) {
  if (std::optional<Sizes> values = tryEvaluateExtents(x))
    return *values;
  refuseData(what);
}

Value GraphBuilder::simplifyExtents(Value x) {
  if (!isOpenModel || isFloat(dtypeOf(x)) || isOpen(x) || isEmpty(x))
    return x;
  std::optional<Sizes> values = exactExtents(x);
  if (!values || tryEvaluate(x))
    return x;
  return cast(reshape(extents(*values), shapeOf(x)), dtypeOf(x));
}

void GraphBuilder::checkAtRunTime(Value failed, StringRef message) {
  if (branchCondition)
    failed = create<AndOp>(failed, branchCondition);
  // A run may never come to a subgraph.
  if (std::optional<HostTensor> known = tryEvaluate(failed)) {
    if (!llvm::is_contained(known->toIntegers(), 1))
      return;
    require(currentGraph() > 0, message);
  }
  std::optional<Sizes> failures = exactExtents(failed);
  if (failures && llvm::all_of(*failures, [](Extent x) { return x.most() <= 0; }))
    return;
  if (!failures || currentGraph() > 0 ||
      llvm::any_of(*failures, [&](Extent x) { return dependsOnData(x); }))
    return check(failed, message);
  for (Extent failure : *failures)
    require(assume(!Claim::positive(failure),
                   [&] { return "other extents, for with these " + message.str(); }),
            message);
}

} // namespace tcc
