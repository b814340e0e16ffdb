// How a `GraphBuilder` takes extents and random numbers from a run of the model.

#include "compiler/import/GraphBuilder.h"
#include "dialect/ControlOps.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"

using namespace mlir;

namespace tcc {

Extent GraphBuilder::measure(Value count, Extent bound, Extent typical) {
  if (std::optional<Sizes> known = tryEvaluateExtents(count))
    return known->front();
  Value number = reshape(cast(count, DType::I64), {});
  if (bound.most() <= 0) {
    check(compare(Comparison::Ne, number, extent(0)), "a size in the data is out of range");
    return 0;
  }

  Symbol symbol{"count" + std::to_string(bounds.size()), 0, typical.typical(),
                std::min(bound.most(), maxElements)};
  while (llvm::is_contained(llvm::map_range(summary.extents.symbols, std::mem_fn(&Symbol::name)),
                            symbol.name))
    symbol.name += "_";
  if (std::optional<ExtentValues> estimate = extentEvaluator.evaluate(number))
    symbol.typical = estimate->elements.front().floor().typical();
  if (auto moved = choice.typicals.find(symbol.name); moved != choice.typicals.end())
    symbol.typical = moved->second;
  symbol.typical = std::max<int64_t>(std::min({symbol.typical, bound.typical(), symbol.most}), 0);

  noteMeasured(symbol, bound);
  MeasureOp::create(builder, location, number, Extent(symbol));
  facts.measurements.emplace_back(count, Extent(symbol));
  extentEvaluator.restart(facts.measurements);
  return Extent(symbol);
}

void GraphBuilder::noteMeasured(const Symbol &symbol, Extent bound) {
  if (isForTraining())
    throw DefiniteError("a size depends on the data, which training does not support");
  isOpenModel = true;
  needsOpenBatch = llvm::is_contained(model.batchedInputs, true);
  summary.extents.measured.push_back(symbol);
  bounds[symbol] = bound;
}

void GraphBuilder::measureElements(Value x, Extent typical) {
  if (tryEvaluateExtents(x))
    return;
  Operation *op = x.getDefiningOp();
  if (isa_and_nonnull<ConcatOp, ReshapeOp>(op) ||
      (isa_and_nonnull<CastOp>(op) && dtypeOf(x) == DType::I64 &&
       dtypeOf(op->getOperand(0)) == DType::I32)) {
    for (Value part : op->getOperands())
      measureElements(part, typical);
  } else if (countOf(x) == 1) {
    measure(x, maxElements, typical);
  }
}

Sizes GraphBuilder::measureExtents(Value x) {
  if (std::optional<Sizes> known = tryEvaluateExtents(x))
    return *known;
  require(countOf(x) <= 2 * maxRank, "too many sizes depend on the data");
  measureElements(x, 256);
  Sizes extents;
  for (int64_t i = 0; i < countOf(x); ++i) {
    std::optional<Sizes> known = tryEvaluateExtents(x);
    extents.push_back(known ? (*known)[i]
                            : measure(slice(reshape(x, countOf(x)), 0, i, 1), maxElements, 8));
  }
  return extents;
}

bool GraphBuilder::checkLater(const Condition &condition) {
  Extent margin = condition.claim.margin;
  if (currentGraph() == 0 && !dependsOnData(margin))
    return false;
  if (llvm::none_of(facts.checked,
                    [&](Claim known) { return alwaysAtMost(known.margin, margin); })) {
    facts.checked.push_back(condition.claim);
    check(compare(Comparison::Lt, extent(margin), extent(0)),
          dependsOnData(margin) ? "the sizes in the data do not fit: " + condition.message
                                : condition.message);
  }
  return true;
}

Value GraphBuilder::randomKey() {
  Value key = create<HashOp>(Value(SeedOp::create(builder, location, tensorType({}, DType::I64))),
                             extent(draws++));
  for (Value round : facts.rounds)
    key = create<HashOp>(key, round);
  return key;
}

} // namespace tcc
