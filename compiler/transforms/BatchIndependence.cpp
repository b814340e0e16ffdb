#include "compiler/transforms/BatchIndependence.h"

#include "compiler/evaluate/Evaluator.h"
#include "dialect/Anchors.h"
#include "dialect/ControlOps.h"
#include "dialect/ShapeOps.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include <cstring>

using namespace mlir;

namespace tcc {
namespace {

/// The most elements of a constant that are searched for a pattern along the batch.
constexpr int64_t maxInspectedElements = int64_t{1} << 24;

/// One value of the model, in both imports.
using Twins = std::pair<Value, Value>;

/// What is proved of a value.
struct Fact {
  enum Kind : uint8_t {
    /// It is the same for every batch.
    Invariant,
    /// Position p along `dim` belongs to sample (p / stride) % batch, and is the same function of
    /// that sample whichever it is. A stride above one comes from merging the batch with heads or
    /// windows. A value that only repeats along `dim` fits several strides.
    PerSample,
    /// Nothing is proved, from `culprit` on.
    Entangled,
  };
  enum Cause : uint8_t { MixesSamples, UsesBatchSize };

  Kind kind = Invariant;
  int64_t dim = 0;
  Shape strides;
  Operation *culprit = nullptr;
  Cause cause = MixesSamples;
  bool isConstant = false;

  static Fact entangled(Operation *op, Cause cause) {
    return {.kind = Entangled, .culprit = op, .cause = cause};
  }
  /// Keeps the strides that `holds` accepts.
  void narrow(function_ref<bool(int64_t)> holds) {
    llvm::erase_if(strides, [&](int64_t stride) { return !holds(stride); });
  }
};

Shape divisorsOf(int64_t number) {
  Shape divisors;
  for (int64_t low = 1; low * low <= number; ++low) {
    if (number % low == 0)
      divisors.push_back(low);
    if (number % low == 0 && low * low != number)
      divisors.push_back(number / low);
  }
  return divisors;
}

bool haveSameElements(const HostTensor &a, const HostTensor &b) {
  if (a.count() == 0)
    return true;
  bool areSplats = a.isSplat() && b.isSplat();
  HostTensor x = areSplats ? a : a.contiguous(), y = areSplats ? b : b.contiguous();
  return std::memcmp(x.elements<char>(), y.elements<char>(),
                     (areSplats ? 1 : x.count()) * elementSize(x.dtype)) == 0;
}

/// The part of a dense tensor that belongs to one sample.
HostTensor takeSample(const HostTensor &dense, int64_t dim, int64_t stride, int64_t batch,
                      int64_t sample) {
  int64_t inner = stride * product(dense.shape().drop_front(dim + 1));
  Layout layout = Layout::rowMajor({dense.count() / (batch * inner), batch, inner});
  layout.offset = dense.layout.offset;
  return dense.view(layout.sliced(1, sample, 1));
}

/// Follows the samples through both imports at once. A dimension holds the batch if it grows with
/// it, and whatever else differs between the imports depends on the batch size.
class Prover {
public:
  Prover(int64_t firstBatch, int64_t secondBatch, const std::vector<bool> &batchedInputs)
      : batches{firstBatch, secondBatch}, batchedInputs(batchedInputs) {}

  /// Graphs are deeper than the stack, so this keeps its own.
  Fact prove(Twins root) {
    SmallVector<Twins> pending{root};
    while (!pending.empty()) {
      Twins twins = pending.back();
      size_t waiting = pending.size();
      for (Twins operand : operandsOf(twins))
        if (!facts.contains(operand))
          pending.push_back(operand);
      if (pending.size() > waiting)
        continue;
      pending.pop_back();
      if (!facts.contains(twins)) {
        Fact fact = derive(twins);
        facts[twins] = std::move(fact);
      }
    }
    return facts[root];
  }

private:
  static bool areSameOp(Twins twins) {
    Operation *a = twins.first.getDefiningOp(), *b = twins.second.getDefiningOp();
    return a && b && a->getName() == b->getName() && a->getNumOperands() == b->getNumOperands() &&
           dtypeOf(twins.first) == dtypeOf(twins.second);
  }

  static SmallVector<Twins> operandsOf(Twins twins) {
    SmallVector<Twins> operands;
    if (areSameOp(twins))
      for (auto [a, b] : llvm::zip(twins.first.getDefiningOp()->getOperands(),
                                   twins.second.getDefiningOp()->getOperands()))
        operands.emplace_back(a, b);
    return operands;
  }

  /// The most that the shapes allow.
  Fact boundByShape(Twins twins) const {
    Dims a = shapeOf(twins.first), b = shapeOf(twins.second);
    if (a == b)
      return {};
    int64_t dim = std::ranges::mismatch(a, b).in1 - a.begin();
    if (a.size() != b.size() || a.drop_front(dim + 1) != b.drop_front(dim + 1) ||
        a[dim] % batches[0] != 0 || a[dim] / batches[0] * batches[1] != b[dim])
      return Fact::entangled(twins.first.getDefiningOp(), Fact::MixesSamples);
    return {Fact::PerSample, dim, divisorsOf(a[dim] / batches[0])};
  }

  Fact derive(Twins twins) {
    auto input = dyn_cast<BlockArgument>(twins.first), twin = dyn_cast<BlockArgument>(twins.second);
    if (input && twin && input.getArgNumber() == twin.getArgNumber())
      return batchedInputs[input.getArgNumber()] ? Fact{Fact::PerSample, 0, {1}} : Fact();

    if (areSameOp(twins) && holdsGraphs(twins.first.getDefiningOp()))
      return deriveFromGraphs(twins);
    bool isConstant = llvm::all_of(operandsOf(twins), [&](Twins x) { return facts[x].isConstant; });
    Fact fact = deriveFromOperands(twins);
    // Shape arithmetic may use the batch size on its way to a result that does not depend on it.
    if (fact.kind == Fact::Entangled && isConstant)
      if (std::optional<Fact> seen = deriveFromElements(twins))
        fact = *seen;
    fact.isConstant = isConstant;
    return fact;
  }

  /// A loop is proved by induction. It must give back for each tensor what was assumed of it.
  Fact deriveFromGraphs(Twins twins) {
    Operation *op = twins.first.getDefiningOp(), *twin = twins.second.getDefiningOp();
    SmallVector<Twins> operands = operandsOf(twins);
    Fact mixes = Fact::entangled(op, Fact::MixesSamples);
    if (facts[operands.front()].kind != Fact::Invariant)
      return mixes;
    for (auto [region, other] : llvm::zip(op->getRegions(), twin->getRegions())) {
      for (auto [operand, a, b] : llvm::zip(llvm::drop_begin(operands, isa<IfOp>(op)),
                                            region.getArguments(), other.getArguments())) {
        Fact given = facts[operand];
        given.isConstant = false;
        if (isa<LoopOp>(op) && a.getArgNumber() < op->getNumResults())
          given.narrow([](int64_t stride) { return stride == 1; });
        facts[{a, b}] = given;
      }
      for (auto [result, a, b] : llvm::enumerate(region.front().back().getOperands(),
                                                 other.front().back().getOperands())) {
        auto fits = [](const Fact &x) {
          return x.kind == Fact::Invariant || llvm::is_contained(x.strides, 1);
        };
        Fact yielded = prove({a, b});
        if (!fits(yielded) || (isa<LoopOp>(op) && !fits(facts[operands[result]])))
          return mixes;
      }
    }
    Fact fact = boundByShape(twins);
    fact.narrow([](int64_t stride) { return stride == 1; });
    return fact;
  }

  Fact deriveFromOperands(Twins twins) {
    Operation *op = twins.first.getDefiningOp(), *twin = twins.second.getDefiningOp();
    if (!areSameOp(twins) || !isa<ShapeRule>(op))
      return Fact::entangled(op ? op : twin, Fact::UsesBatchSize);

    Fact fact = boundByShape(twins);
    SmallVector<Twins> operands = operandsOf(twins);
    SmallVector<Fact> known = llvm::map_to_vector(operands, [&](Twins x) { return facts[x]; });
    if (auto gather = dyn_cast<GatherOp>(op); gather && fact.kind == Fact::PerSample)
      acceptOwnSampleIndex(gather, operands, known);
    for (const Fact &operand : known)
      if (operand.kind == Fact::Entangled) // A constant is blamed on the op that uses it.
        return operand.isConstant ? Fact::entangled(op, Fact::UsesBatchSize) : operand;

    bool selectsBlocks = fact.kind == Fact::PerSample && followBlocks(op, twin, known, fact);
    if (!selectsBlocks && !followOperands(op, known, fact))
      return Fact::entangled(op, Fact::MixesSamples);
    if (fact.kind == Fact::PerSample && fact.strides.empty())
      return Fact::entangled(op, Fact::MixesSamples);
    if (!selectsBlocks && op->getAttrDictionary() != twin->getAttrDictionary())
      return Fact::entangled(op, Fact::UsesBatchSize);
    return fact;
  }

  /// Narrows `fact` to the strides at which the op takes each sample from its own operands.
  static bool followOperands(Operation *op, ArrayRef<Fact> known, Fact &fact) {
    if (fact.kind != Fact::PerSample)
      return fact.kind == Fact::Invariant &&
             llvm::all_of(known, [](const Fact &x) { return x.kind == Fact::Invariant; });
    Dims shape = shapeOf(op->getResult(0));
    if (isa<ReshapeOp>(op)) {
      // A reshape keeps the distance between samples in row-major order.
      int64_t before = product(shapeOf(op->getOperand(0)).drop_front(known[0].dim + 1));
      int64_t after = product(shape.drop_front(fact.dim + 1));
      fact.narrow([&](int64_t stride) {
        return product(shape) == 0 ||
               (stride * after % before == 0 &&
                llvm::is_contained(known[0].strides, stride * after / before));
      });
      return true;
    }
    if (!isParallelDim(op, fact.dim))
      return false;
    for (auto [operand, source] : llvm::zip(op->getOpOperands(), known)) {
      std::optional<int64_t> dim = findOperandDim(operand, fact.dim);
      int64_t extent = dim ? shapeOf(operand.get())[*dim] : 1;
      if (source.kind == Fact::Invariant ? extent != 1
                                         : dim != source.dim || extent != shape[fact.dim])
        return false;
      if (source.kind == Fact::PerSample)
        fact.narrow(
            [&strides = source.strides](int64_t x) { return llvm::is_contained(strides, x); });
    }
    return true;
  }

  /// Handles joining whole batches and parting them again, as a siamese network does.
  bool followBlocks(Operation *op, Operation *twin, ArrayRef<Fact> known, Fact &fact) const {
    auto slice = dyn_cast<SliceOp>(op), twinSlice = dyn_cast<SliceOp>(twin);
    auto isAlongBatch = [&](auto a) { return a && a.getDim() == fact.dim; };
    if (!(isAlongBatch(dyn_cast<ConcatOp>(op)) && isAlongBatch(dyn_cast<ConcatOp>(twin))) &&
        !(isAlongBatch(slice) && isAlongBatch(twinSlice)))
      return false;
    for (auto [operand, source] : llvm::zip(op->getOperands(), known))
      if (shapeOf(operand)[fact.dim] != 0)
        fact.narrow(
            [&strides = source.strides](int64_t x) { return llvm::is_contained(strides, x); });
    if (slice)
      fact.narrow([&](int64_t stride) {
        return slice.getStep() == 1 && twinSlice.getStep() == 1 &&
               slice.getStart().fixed() % (stride * batches[0]) == 0 &&
               slice.getStart().fixed() / batches[0] * batches[1] == twinSlice.getStart().fixed();
      });
    return true;
  }

  /// Handles `x[arange(batch), i]`: if a constant index leads every sample to its own part of the
  /// input, the two together are as good as an invariant input and a per-sample index.
  void acceptOwnSampleIndex(GatherOp op, ArrayRef<Twins> operands, MutableArrayRef<Fact> known) {
    Fact &input = known[0];
    if (input.kind != Fact::PerSample || op.getDims()[input.dim] != -1)
      return;
    size_t position = 1 + llvm::count(op.getDims().take_front(input.dim), -1);
    Fact index = boundByShape(operands[position]);
    std::optional<Elements> elements = evaluate(operands[position]);
    if (index.kind != Fact::PerSample || !elements)
      return;
    int64_t blocks = shapeOf(op.getInput())[input.dim] / batches[0];
    index.narrow([&](int64_t stride) {
      return llvm::any_of(input.strides, [&](int64_t step) {
        return leadsToOwnSample(*elements, index.dim, stride, step, blocks / step);
      });
    });
    if (index.strides.empty())
      return;
    known[position] = index;
    input = Fact();
  }

  using Elements = std::array<HostTensor, 2>;

  /// Whether each sample's indices are the same places among its own rows, which come in `groups`
  /// runs of `step`.
  bool leadsToOwnSample(const Elements &indices, int64_t dim, int64_t stride, int64_t step,
                        int64_t groups) const {
    std::optional<std::vector<int64_t>> expected;
    for (auto [dense, batch] : llvm::zip(indices, batches))
      for (int64_t sample = 0; sample < batch; ++sample) {
        std::vector<int64_t> places = takeSample(dense, dim, stride, batch, sample).toIntegers();
        for (int64_t &place : places) {
          if (place < 0 || place / step % batch != sample || place / (step * batch) >= groups)
            return false;
          place = place / (step * batch) * step + place % step;
        }
        if (expected && places != *expected)
          return false;
        expected = std::move(places);
      }
    return true;
  }

  std::optional<Elements> evaluate(Twins twins) {
    if (dtypeOf(twins.first) != dtypeOf(twins.second) || countOf(twins.first) == 0 ||
        countOf(twins.first) > maxInspectedElements)
      return std::nullopt;
    std::optional<HostTensor> a = evaluator.evaluate(twins.first);
    std::optional<HostTensor> b = evaluator.evaluate(twins.second);
    return a && b ? std::optional(Elements{a->contiguous(), b->contiguous()}) : std::nullopt;
  }

  std::optional<Fact> deriveFromElements(Twins twins) {
    Fact fact = boundByShape(twins);
    if (fact.kind == Fact::Entangled || dtypeOf(twins.first) != dtypeOf(twins.second))
      return std::nullopt;
    // Weights and splats may be of any size.
    std::optional<HostTensor> a = getConstant(twins.first), b = getConstant(twins.second);
    if (a && b &&
        (fact.kind == Fact::Invariant || a->count() == 0 || (a->isSplat() && b->isSplat())))
      return haveSameElements(*a, *b) ? std::optional(fact) : std::nullopt;

    std::optional<Elements> elements = evaluate(twins);
    if (!elements)
      return std::nullopt;
    if (fact.kind == Fact::Invariant)
      return haveSameElements((*elements)[0], (*elements)[1]) ? std::optional(fact) : std::nullopt;
    fact.narrow([&](int64_t stride) {
      HostTensor first = takeSample((*elements)[0], fact.dim, stride, batches[0], 0);
      for (auto [dense, batch] : llvm::zip(*elements, batches))
        for (int64_t sample = 0; sample < batch; ++sample)
          if (!haveSameElements(first, takeSample(dense, fact.dim, stride, batch, sample)))
            return false;
      return true;
    });
    return fact.strides.empty() ? std::nullopt : std::optional(fact);
  }

  std::array<int64_t, 2> batches;
  const std::vector<bool> &batchedInputs;
  DenseMap<Twins, Fact> facts;
  Evaluator evaluator;
};

[[noreturn]] void reject(const std::string &cause) {
  throw Error(cause + ", so the batch cannot vary at run time; fix it with --input-shape, with a "
                      "number in place of N");
}

std::string describeCulprit(const Fact &fact) {
  std::string layer = fact.culprit ? getLayerName(fact.culprit->getLoc()) : "";
  std::string text = layer.empty() ? "the model" : "layer " + quote(layer);
  text += fact.cause == Fact::MixesSamples
              ? " mixes the samples of a batch"
              : " depends on the size of the batch or on a sample's place in it";
  return fact.culprit ? text + " (in " + fact.culprit->getName().stripDialect().str() + ")" : text;
}

} // namespace

std::vector<bool> verifyBatchIndependence(Block &first, Block &second,
                                          const std::vector<bool> &batchedInputs) {
  ValueRange outputs = first.back().getOperands(), twins = second.back().getOperands();
  if (outputs.size() != twins.size())
    reject("the number of outputs depends on the size of the batch");
  size_t input = llvm::find(batchedInputs, true) - batchedInputs.begin();
  assert(input < batchedInputs.size() && "the model has no run-time batch");
  int64_t batch = shapeOf(first.getArgument(input))[0];
  Prover prover(batch, shapeOf(second.getArgument(input))[0], batchedInputs);

  // A `tcc.check` changes no output, so it may look at whatever it likes.
  std::vector<bool> batched;
  for (auto [index, output, twin] : llvm::enumerate(outputs, twins)) {
    Fact fact = prover.prove({output, twin});
    if (fact.kind == Fact::Entangled)
      reject(describeCulprit(fact));
    if (fact.kind == Fact::PerSample && (fact.dim != 0 || shapeOf(output)[0] != batch))
      reject("output " + std::to_string(index) + " has the shape " + formatShape(shapeOf(output)) +
             " for a batch of " + std::to_string(batch) + ", whose first extent is not the batch");
    batched.push_back(fact.kind == Fact::PerSample);
  }
  return batched;
}

} // namespace tcc
