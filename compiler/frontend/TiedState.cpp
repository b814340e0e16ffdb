#include "compiler/frontend/TiedState.h"

#include "compiler/frontend/Substitution.h"
#include "compiler/import/GraphBuilder.h"
#include "dialect/ElementwiseOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"
#include "extents/Text.h"
#include "runtime/support/Text.h"

using namespace mlir;

namespace tcc {
namespace {

/// For a length that neither the file nor `--extent` limits.
constexpr int64_t usualCapacity = 4096;

using Matches = SmallVector<std::pair<unsigned, StringRef>>;

/// The index of each name that fits, with what the star stands for. "past.*" also fits "past_key.0"
/// if nothing else does.
Matches match(StringRef pattern, ArrayRef<std::string> names) {
  auto [prefix, suffix] = pattern.split('*');
  Matches found;
  for (auto [index, name] : llvm::enumerate(names))
    if (StringRef rest = name; rest.consume_front(prefix) && rest.consume_back(suffix) &&
                               (rest.empty() || pattern.contains('*')))
      found.emplace_back(index, rest);
  if (found.empty() && pattern.contains('*') && prefix.ends_with("."))
    return match((prefix.drop_back() + "*" + suffix).str(), names);
  return found;
}

class StateTier {
public:
  explicit StateTier(ImportedModel &model)
      : model(model), main(model.entry()), graph(main.front()), outputs(model.outputNames) {
    for (unsigned i = 0; i < main.getNumArguments(); ++i)
      inputs.push_back(main.getArgAttrOfType<StringAttr>(i, portNameAttr).str());
    for (unsigned i = outputs.size(); i < main.getNumResults(); ++i)
      outputs.push_back(main.getResultAttrOfType<StringAttr>(i, portNameAttr).str());
  }

  /// Returns whether the tie names any input.
  bool pairUp(const StateTie &tie) {
    Matches past = match(tie.input, inputs), present = match(tie.output, outputs);
    for (auto [input, rest] : past) {
      auto partner = llvm::find_if(present, [&, rest = rest](auto x) { return x.second == rest; });
      if (partner == present.end())
        partner = llvm::find_if(
            present, [&, rest = rest](auto x) { return rest.ends_with(("." + x.second).str()); });
      require(partner != present.end(),
              "--state " + quote(tie.input + "=" + tie.output) + " finds no output for the input " +
                  quote(inputs[input]) + "; the outputs are " + listSome(outputs));
      require(pairs.try_emplace(input, partner->first).first->second == partner->first,
              "--state ties the input " + quote(inputs[input]) + " to two outputs");
    }
    return !past.empty();
  }

  void tie() {
    if (pairs.empty())
      return;
    settleExtents();
    llvm::BitVector tiedInputs(inputs.size()), tiedOutputs(outputs.size());
    for (auto [input, output] : pairs) {
      keep(input, output);
      tiedInputs.set(input);
      tiedOutputs.set(output);
    }
    require(!tiedOutputs.all(),
            "--state ties every output of the model, which would then give nothing");
    graph.getTerminator()->eraseOperands(tiedOutputs);
    (void)main.eraseArguments(tiedInputs);
    (void)main.eraseResults(tiedOutputs);
    for (unsigned i = 0; i < main.getNumResults(); ++i)
      main.setResultAttr(i, portNameAttr, StringAttr::get(main.getContext(), "output" + Twine(i)));

    std::vector<Symbol> &given = model.extents.symbols = symbolsOf(main.getArgumentTypes());
    for (const KeptLength &length : model.extents.lengths)
      std::erase(given, length.symbol);
  }

private:
  Value past(unsigned input) { return graph.getArgument(input); }
  Value present(unsigned output) { return graph.getTerminator()->getOperand(output); }

  [[noreturn]] void refuse(unsigned input, unsigned output, const std::string &advice = "") {
    auto describe = [](Value x) {
      return std::string(dtypeName(dtypeOf(x))) + " " + sizesOf(x).format();
    };
    throw Error("--state ties the input " + quote(inputs[input]) + " (" + describe(past(input)) +
                ") to the output " + quote(outputs[output]) + " (" + describe(present(output)) +
                "), but they do not fit" + advice);
  }

  /// Fixes the extents that do not grow, and gives those that do a capacity.
  void settleExtents() {
    Substitution change;
    int64_t room = maxElements;
    for (auto [input, output] : pairs) {
      if (dtypeOf(past(input)) != dtypeOf(present(output)) ||
          rankOf(past(input)) != rankOf(present(output)))
        refuse(input, output);
      for (auto [before, after] : llvm::zip(sizesOf(past(input)), sizesOf(present(output)))) {
        std::vector<Symbol> symbols;
        addSymbols(before, symbols);
        for (Symbol symbol : symbols) {
          Extent &value = change.values[symbol];
          if (before == after || after.isFixed()) {
            value =
                before.asSymbol() && after.isFixed() ? after : std::max<int64_t>(symbol.least, 1);
            continue;
          }
          symbol.most = symbol.most < maxElements ? symbol.most : usualCapacity;
          symbol.typical = std::max(std::min(symbol.typical, symbol.most / 2), symbol.least);
          room = std::min(room, symbol.most - symbol.typical);
          value = Extent(symbol);
        }
      }
    }
    // What a typical call adds must fit too.
    for (const Symbol &symbol : model.extents.symbols) {
      Symbol shorter = symbol;
      shorter.typical = std::max(std::min(symbol.typical, room), symbol.least);
      change.values.try_emplace(symbol, shorter);
    }
    require(change.applyTo(main), "the extents of the state cannot be fixed apart from the model's "
                                  "others; give its inputs' shapes with --input-shape");
    for (Condition &condition : model.extents.conditions) {
      condition.claim.margin = change(condition.claim.margin);
      require(!condition.claim.neverHolds(),
              condition.message + ", which the state's shape rules out");
    }
    std::erase_if(model.extents.conditions,
                  [](const Condition &x) { return x.claim.alwaysHolds(); });
  }

  /// The dimension along which the output has another extent than the input, if there is one.
  std::optional<int64_t> findGrowth(unsigned input, unsigned output) {
    std::optional<int64_t> growing;
    for (auto [dim, before, after] :
         llvm::enumerate(sizesOf(past(input)), sizesOf(present(output)))) {
      if (before == after && before.isFixed())
        continue;
      if (growing || !before.asSymbol())
        refuse(input, output, "; only one extent can change, and the input must leave that open");
      if (before.least() > 0)
        refuse(input, output,
               "; the input must be allowed to start empty, as by --extent " +
                   formatExtent(before) + "=0:");
      growing = dim;
    }
    return growing;
  }

  void noteLength(unsigned input, unsigned output, const Symbol &symbol, Extent next) {
    std::vector<KeptLength> &lengths = model.extents.lengths;
    auto known = llvm::find_if(lengths, [&](const KeptLength &x) { return x.symbol == symbol; });
    if (known != lengths.end() && known->next != next)
      refuse(input, output,
             "; another output makes " + symbol.name + " " + formatExtent(known->next));
    if (known != lengths.end())
      return;
    Claim fits = Claim::atMost(next, symbol.most);
    if (!fits.typicallyHolds())
      refuse(input, output,
             "; give the state more room, as by --extent " + symbol.name + "=0:MOST");
    lengths.push_back({symbol, next});
    model.extents.conditions.push_back({fits, "the cache is full: it has room for " +
                                                  std::to_string(symbol.most) +
                                                  "; reset the state, or compile with --extent " +
                                                  symbol.name + "=0:MOST for more"});
  }

  void keep(unsigned input, unsigned output) {
    std::optional<int64_t> dim = findGrowth(input, output);
    OpBuilder builder = OpBuilder::atBlockBegin(&graph);
    TensorBuilder b(builder, NameLoc::get(builder.getStringAttr(inputs[input])));
    Sizes shape = sizesOf(past(input));
    Extent length = dim ? std::exchange(shape[*dim], shape[*dim].most()) : 0;
    Value state =
        StateOp::create(builder, b.location, typeLike(past(input), shape), inputs[input], nullptr);
    Value filled = dim ? b.slice(state, *dim, 0, length) : state;
    past(input).replaceAllUsesWith(filled);
    builder.setInsertionPoint(graph.getTerminator());
    Value next = present(output);
    if (dim) {
      noteLength(input, output, *length.asSymbol(), extentOf(next, *dim));
      next = putRows(b, state, filled, next, *dim);
    }
    builder.setInsertionPoint(graph.getTerminator());
    KeepOp::create(builder, b.location, inputs[input], next);
  }

  static Value beforeCasts(Value x) {
    while (auto cast = x.getDefiningOp<CastOp>())
      x = cast.getInput();
    return x;
  }

  /// If the new value only adds rows to the old, those alone are written, and its other users read
  /// the state.
  static Value putRows(TensorBuilder &b, Value state, Value filled, Value next, int64_t dim) {
    auto concat = beforeCasts(next).getDefiningOp<ConcatOp>();
    if (!concat || concat.getDim() != dim || concat.getInputs().size() < 2 ||
        beforeCasts(concat.getInputs().front()) != filled)
      return b.scatter(state, dim, b.iota(extentOf(next, dim), dim, rankOf(next)), next);
    b.builder.setInsertionPoint(concat);
    Value rows = b.concat(llvm::to_vector(concat.getInputs().drop_front()), dim);
    Value positions = b.create<RangeOp>(extentOf(filled, dim), extentOf(rows, dim));
    Value whole = b.scatter(state, dim, b.alongDim(positions, dim, rankOf(rows)),
                            b.cast(rows, dtypeOf(state)));
    Value visible = b.cast(b.slice(whole, dim, 0, extentOf(concat, dim)), dtypeOf(concat));
    concat.replaceAllUsesWith(visible);
    concat.erase();
    return whole;
  }

  ImportedModel &model;
  func::FuncOp main;
  Block &graph;
  std::vector<std::string> inputs, outputs;
  /// The output of each tied input.
  std::map<unsigned, unsigned> pairs;
};

} // namespace

std::vector<StateTie> tieState(ImportedModel &model, ArrayRef<StateTie> ties) {
  StateTier tier(model);
  std::vector<StateTie> unused;
  llvm::copy_if(ties, std::back_inserter(unused),
                [&](const StateTie &tie) { return !tier.pairUp(tie); });
  tier.tie();
  return unused;
}

} // namespace tcc
