#include "compiler/import/compose/Control.h"

#include "dialect/ControlOps.h"

using namespace mlir;

namespace tcc::compose {
namespace {

/// Up to here, the steps of a loop cost more than its copies.
constexpr int64_t mostUnrolledRounds = 4;
constexpr int64_t mostRoundsInTraining = 10'000;

void requireAlike(const Values &a, const Values &b) {
  require(llvm::equal(
              a, b,
              [](Value x, Value y) { return dtypeOf(x) == dtypeOf(y) && rankOf(x) == rankOf(y); }),
          "the branches must return tensors of the same types and ranks");
}

Values computeAll(GraphBuilder &g, ArrayRef<Value> conditions,
                  function_ref<Values(size_t)> buildCase, size_t first) {
  if (first == conditions.size())
    return buildCase(first);
  Expr holds(g, conditions[first]);
  Values yes, no;
  g.inBranch(holds, [&] { yes = buildCase(first); });
  g.inBranch(~holds, [&] { no = computeAll(g, conditions, buildCase, first + 1); });
  requireAlike(yes, no);
  for (auto [a, b] : llvm::zip(yes, no)) {
    require(assumeEqual(sizesOf(a), sizesOf(b)),
            "in training, the branches must give the same shapes");
    a = g.narrow(holds.select(g.widen(a), g.widen(b)), dtypeOf(a));
  }
  return yes;
}

/// A result whose shape depends on the case leaves it flat, in room that fits them all, with its
/// shape.
class Cases {
public:
  Cases(GraphBuilder &g, ArrayRef<Value> conditions, function_ref<Values(size_t)> buildCase)
      : g(g) {
    inputs.insert_range(conditions);
    for (size_t i = 0; i <= conditions.size(); ++i) {
      cases.emplace_back(g, [&] { return buildCase(i); }).addInputs(inputs);
      requireAlike(cases.front().results, cases.back().results);
    }
    for (Value condition : conditions)
      conditionPlaces.push_back(llvm::find(inputs, condition) - inputs.begin());
    for (auto [i, first] : llvm::enumerate(cases.front().results)) {
      Extent room = 0;
      bool varies = false;
      for (const Subgraph &other : cases) {
        Extent count = sizesOf(other.results[i]).count();
        room = larger(room, other.boundOf(count));
        varies |= other.results[i].getType() != first.getType() || other.owns(count);
      }
      rooms.push_back(varies ? std::optional(room) : std::nullopt);
    }
  }

  Values build() {
    Values yielded = nest(0, inputs.getArrayRef()), results;
    const Value *next = yielded.begin();
    for (auto [i, room] : llvm::enumerate(rooms)) {
      Value result = *next++;
      if (room) {
        Sizes shape = measureShape(i, *next++);
        result = g.reshape(g.slice(result, 0, 0, shape.count()), shape);
      }
      results.push_back(result);
    }
    return results;
  }

private:
  Values nest(size_t first, ValueRange given) {
    Region yes, no;
    auto copy = [&](size_t i, Region &region) {
      cases[i].copyInto(region, inputs.getArrayRef(),
                        [&](const Values &results, ValueRange) { return pack(results); });
    };
    copy(first, yes);
    if (first + 2 == cases.size()) {
      copy(first + 1, no);
    } else {
      OpBuilder::InsertionGuard restore(g.builder);
      Block *rest = g.builder.createBlock(&no, {}, given.getTypes(),
                                          SmallVector<Location>(given.size(), g.location));
      YieldOp::create(g.builder, g.location, nest(first + 1, rest->getArguments()));
    }
    auto op = IfOp::create(g.builder, g.location, yes.front().back().getOperandTypes(),
                           given[conditionPlaces[first]], given);
    op.getIfTrue().takeBody(yes);
    op.getIfFalse().takeBody(no);
    return op.getResults();
  }

  Values pack(const Values &results) {
    Values packed;
    for (auto [x, room] : llvm::zip(results, rooms)) {
      Extent count = sizesOf(x).count();
      if (!room) {
        packed.push_back(x);
        continue;
      }
      require(assumeAtMost(count, *room),
              "a branch gives a tensor whose size has no bound outside it");
      packed.push_back(g.pad(g.reshape(x, count), g.scalar(x, 0), 0, *room - count));
      packed.push_back(g.extents(sizesOf(x)));
    }
    return packed;
  }

  Sizes measureShape(size_t result, Value extents) {
    auto typicalCount = [&](const Subgraph &x) {
      return sizesOf(x.results[result]).count().typical();
    };
    Sizes shape = sizesOf(std::ranges::max_element(cases, {}, typicalCount)->results[result]);
    for (auto [dim, extent] : llvm::enumerate(shape)) {
      Extent bound = 0;
      bool varies = false;
      for (const Subgraph &other : cases) {
        Extent own = extentOf(other.results[result], dim);
        bound = larger(bound, other.boundOf(own));
        varies |= own != extent || other.owns(own);
      }
      if (varies)
        extent = g.measure(g.slice(extents, 0, dim, 1), bound, extent);
    }
    return shape;
  }

  GraphBuilder &g;
  std::vector<Subgraph> cases;
  SetVector<Value> inputs;
  Shape conditionPlaces;
  std::vector<std::optional<Extent>> rooms;
};

std::optional<bool> knownTruth(GraphBuilder &g, Value condition) {
  if (!condition)
    return true;
  std::optional<HostTensor> known = g.tryEvaluate(condition);
  return known ? std::optional(known->toIntegers().front() != 0) : std::nullopt;
}

using Body = function_ref<LoopState(Expr, const Values &)>;

LoopState unroll(GraphBuilder &g, int64_t limit, LoopState state, Body body) {
  std::vector<Values> rows;
  for (int64_t round = 0; round < limit; ++round) {
    std::optional<bool> goesOn = knownTruth(g, state.condition);
    if (!goesOn)
      throw DefiniteError(
          "the length of a loop depends on the data, which training does not support");
    if (!*goesOn)
      break;
    require(round < mostRoundsInTraining,
            "training unrolls a loop for up to " + Twine(mostRoundsInTraining) + " rounds");
    state = body({g, g.extent(round)}, state.carried);
    rows.resize(state.collected.size());
    for (auto [list, row] : llvm::zip(rows, state.collected))
      list.push_back(g.unsqueeze(row, 0));
  }
  state.collected =
      llvm::map_to_vector(rows, [&](const Values &list) { return g.concat(list, 0); });
  return state;
}

/// It carries the condition, the round, the caller's tensors and those that it collects into.
class Loop {
public:
  Loop(GraphBuilder &g, Value limit, const LoopState &start, Body build)
      : g(g), limit(limit), start(start), parameters(makeParameters()),
        body(g, [&] { return buildRound(build); }, parameters[1]) {}

  LoopState build(bool isCounted) {
    ArrayRef<Value> rows = ArrayRef(body.results).drop_front(parameters.size());
    isCounted |= endsAtLimit && limit && g.tryEvaluateExtents(limit);
    Values buffers;
    if (!rows.empty()) {
      // Running twice takes less than growing the buffers would.
      Extent count = endsAtLimit && limit ? g.measure(g.create<ReluOp>(limit))
                                          : g.measure(emit({}, isCounted)[1]);
      for (Value row : rows) {
        require(!body.owns(sizesOf(row).count()),
                "the rounds of a loop give tensors of different shapes");
        buffers.push_back(g.broadcast(g.scalar(row, 0), Sizes(count).followedBy(sizesOf(row))));
      }
    }
    Values results = emit(buffers, isCounted || !rows.empty());
    ArrayRef<Value> all(results);
    return {{}, Values(all.slice(2, start.carried.size())), Values(all.take_back(buffers.size()))};
  }

private:
  Values makeParameters() {
    Values all = {Subgraph::newParameter(g, g.tensorType({}, DType::Bool)),
                  Subgraph::newParameter(g, g.tensorType({}, DType::I64))};
    for (Value x : start.carried)
      all.push_back(Subgraph::newParameter(g, x.getType()));
    return all;
  }

  Value goesOn(Value condition, Expr round) {
    Expr holds(g, condition ? condition : g.full({}, DType::Bool, 1));
    return limit ? holds & (round < limit) : holds;
  }

  Values buildRound(Body build) {
    Expr round(g, parameters[1]);
    LoopState next = build(round, Values(ArrayRef(parameters).drop_front(2)));
    endsAtLimit = knownTruth(g, start.condition).value_or(false) &&
                  knownTruth(g, next.condition).value_or(false);
    Values results = {goesOn(next.condition, round + 1), round + 1};
    require(next.carried.size() == start.carried.size(),
            "a loop must give back as many tensors as it carries");
    for (auto [x, old] : llvm::zip(next.carried, start.carried)) {
      require(dtypeOf(x) == dtypeOf(old) && assumeEqual(sizesOf(x), sizesOf(old)),
              "a loop on data changes a tensor from " + sizesOf(old).format() + " to " +
                  sizesOf(x).format() + ", but what it carries must keep its type and shape");
      results.push_back(g.reshape(x, sizesOf(old)));
      std::ranges::replace(next.collected, x, results.back());
    }
    llvm::append_range(results, next.collected);
    return results;
  }

  Values emit(const Values &buffers, bool isCounted) {
    Values operands = {goesOn(start.condition, {g, g.extent(0)}), g.extent(0)};
    llvm::append_range(operands, start.carried);
    llvm::append_range(operands, buffers);
    SetVector<Value> inputs(parameters.begin(), parameters.end());
    for (Value buffer : buffers)
      inputs.insert(Subgraph::newParameter(g, buffer.getType()));
    size_t count = inputs.size();
    body.addInputs(inputs);
    llvm::append_range(operands, inputs.getArrayRef().drop_front(count));

    Region region;
    body.copyInto(region, inputs.getArrayRef(), [&](Values results, ValueRange arguments) {
      for (size_t i = parameters.size(); i < count; ++i)
        results[i] = g.scatter(arguments[i], 0, g.alongDim(arguments[1], 0, rankOf(arguments[i])),
                               g.unsqueeze(results[i], 0));
      results.truncate(count);
      return results;
    });
    auto op =
        LoopOp::create(g.builder, g.location, ValueRange(operands).take_front(count).getTypes(),
                       operands, isCounted);
    op.getRegion().takeBody(region);
    return op.getResults();
  }

  GraphBuilder &g;
  Value limit;
  const LoopState &start;
  bool endsAtLimit = false;
  Values parameters;
  Subgraph body;
};

} // namespace

Values branch(GraphBuilder &g, ArrayRef<Value> conditions, function_ref<Values(size_t)> buildCase) {
  if (conditions.empty() || g.isForTraining())
    return computeAll(g, conditions, buildCase, 0);
  return Cases(g, conditions, buildCase).build();
}

LoopState repeat(GraphBuilder &g, Value limit, const LoopState &start, Body body, bool isCounted) {
  std::optional<HostTensor> known = limit ? g.tryEvaluate(limit) : std::nullopt;
  int64_t most = known ? known->toIntegers().front() : INT64_MAX;
  if (g.isForTraining() && limit && !known)
    throw DefiniteError("the length of a loop is not fixed, which training does not support");
  if (most > 0 && (g.isForTraining() || (most <= mostUnrolledRounds && !start.condition)))
    return unroll(g, most, start, body);
  if (most > 0)
    return Loop(g, limit, start, body).build(isCounted);
  // Only the body tells the shapes of the rows.
  Value round = Subgraph::newParameter(g, limit.getType());
  LoopState none = start;
  for (Value row : Subgraph(g, [&] { return body({g, round}, start.carried).collected; }).results)
    none.collected.push_back(g.broadcast(g.scalar(row, 0), Sizes(0).followedBy(sizesOf(row))));
  return none;
}

Value rowAt(GraphBuilder &g, Value x, int64_t dim, Value position) {
  if (extentOf(x, dim) == 0)
    return g.squeeze(g.broadcast(g.scalar(x, 0), sizesOf(x).with(dim, 1)), dim);
  std::optional<HostTensor> known = g.tryEvaluate(position);
  return known ? g.squeeze(g.slice(x, dim, known->toIntegers().front(), 1), dim)
               : g.take(x, dim, position);
}

} // namespace tcc::compose
