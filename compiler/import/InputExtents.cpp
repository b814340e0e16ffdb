#include "compiler/import/InputExtents.h"

#include "compiler/import/GraphBuilder.h"
#include "extents/Ranges.h"
#include "extents/Text.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace tcc {
namespace {

constexpr StringLiteral batchName = "batch";

/// The symbol of an extent such as 2 * n + 1.
const Symbol &symbolIn(Extent open) { return *open.linearSymbol(); }

/// Whether an extent follows from the symbols of others, as a sum of two does.
bool isDerived(Extent extent) { return !extent.isFixed() && !extent.linearSymbol(); }

/// The value of that symbol for which the extent is `value`, if there is one.
Extent solve(Extent open, Extent value) {
  return floorDiv(value - open.constant(), open.terms().front().coefficient);
}

StringRef givenName(const InputShape &shape, size_t dim) {
  if (dim < shape.extentNames.size())
    return shape.extentNames[dim];
  return dim == 0 && shape.runtimeBatch ? "N" : "";
}

/// A file may call an extent "past_length + 1", but a header needs a name.
std::string asIdentifier(StringRef text) {
  SmallVector<StringRef> words;
  for (StringRef rest = text; !(rest = rest.drop_until(isAlnum)).empty();)
    rest = rest.drop_front(words.emplace_back(rest.take_while(isAlnum)).size());
  if (words.empty() || isDigit(words.front().front()))
    words.insert(words.begin(), "extent");
  return join(words, "_").substr(0, 64);
}

class Settler {
public:
  Settler(ArrayRef<DeclaredInput> inputs, ArrayRef<const InputShape *> given,
          const DeclaredExtents &declared, const ImportOptions &options, const ExtentChoice &choice)
      : inputs(inputs), given(given), declared(declared), options(options), choice(choice) {}

  ResolvedInputs settle() {
    result.ports.resize(inputs.size());
    isBatch = choice.batch && !declared.isSettled && opensOnlyFirstExtents();
    for (size_t input = 0; input < inputs.size(); ++input)
      if (given[input])
        takeGiven(input);
    for (size_t input = 0; input < inputs.size(); ++input)
      if (!given[input])
        takeDeclared(input);
    takeDerived();
    requireKnownNames();
    addGuards();
    return finish();
  }

private:
  /// A symbol of the compiled model, and every name that it goes by.
  struct Named {
    Symbol symbol;
    StringSet<> names;
  };

  /// Whether an open extent of an input that is left to the file gets a number from another's.
  bool isFixedElsewhere(Extent open) const {
    for (auto [input, shape] : zip(inputs, given))
      for (auto [dim, extent] : enumerate(shape ? input.sizes.value_or(Sizes()) : Sizes()))
        if (extent.linearSymbol() && symbolIn(extent) == symbolIn(open))
          return givenName(*shape, dim).empty();
    return false;
  }

  bool opensOnlyFirstExtents() const {
    StringSet<> names;
    StringMap<Extent> formulas;
    for (auto [input, shape] : zip(inputs, given)) {
      for (size_t dim = 0; dim < (shape ? shape->shape.size() : input.sizes->size()); ++dim) {
        Extent extent = input.sizes ? (*input.sizes)[dim] : 0;
        if (isDerived(extent) && !shape)
          continue;
        extent = isDerived(extent) ? extent.typical() : extent;
        if (shape ? givenName(*shape, dim).empty() : extent.isFixed() || isFixedElsewhere(extent))
          continue;
        if (shape)
          names.insert(givenName(*shape, dim));
        if (dim > 0 ||
            (!extent.isFixed() &&
             formulas.try_emplace(symbolIn(extent).name, extent).first->second != extent))
          return false;
      }
    }
    return names.size() <= 1;
  }

  const ExtentRange *rangeFor(const StringSet<> &names) const {
    auto found = find_if(reverse(options.extents),
                         [&](const ExtentRange &range) { return names.contains(range.name); });
    return found == options.extents.rend() ? nullptr : &*found;
  }

  StringSet<> namesOf(const Symbol &ofFile) const {
    StringSet<> names = {ofFile.name, asIdentifier(ofFile.name)};
    for (const auto &[alias, name] : declared.aliases)
      if (name == ofFile.name)
        names.insert(alias);
    return names;
  }

  /// The symbol that the user calls `name`, or else a new one for the file's extent.
  Extent symbolFor(StringRef name, Extent ofFile) {
    StringSet<> names = ofFile.isFixed() ? StringSet<>() : namesOf(symbolIn(ofFile));
    std::string own = isBatch ? batchName.str() : name.str();
    if (own.empty())
      for (own = asIdentifier(symbolIn(ofFile).name); isTaken(own);)
        own += "2";
    names.insert_range(std::array<StringRef, 3>{own, name, isBatch ? "N" : ""});
    auto known = find_if(symbols, [&](const Named &x) { return x.symbol.name == own; });
    Named &named = known != symbols.end() ? *known : symbols.emplace_back(Symbol{own});
    if (named.names.empty())
      named.symbol.typical = ofFile.typical();
    if (declared.isSettled && ofFile.asSymbol())
      std::tie(named.symbol.least, named.symbol.most) = std::pair(ofFile.least(), ofFile.most());
    named.names.insert_range(names.keys());
    return Extent(Symbol{own});
  }

  bool isTaken(StringRef name) const {
    return any_of(symbols, [&](const Named &x) { return x.symbol.name == name; });
  }

  void takeGiven(size_t index) {
    const DeclaredInput &input = inputs[index];
    const InputShape &shape = *given[index];
    auto isOpen = map_to_vector(seq(shape.shape.size()),
                                [&](size_t dim) { return !givenName(shape, dim).empty(); });
    for (auto [dim, number] : enumerate(shape.shape)) {
      StringRef name = givenName(shape, dim);
      Extent ofFile =
          input.sizes ? (*input.sizes)[dim] : guessSymbol(name.str(), isOpen, dim, choice).typical;
      ofFile = isDerived(ofFile) ? ofFile.typical() : ofFile;
      Extent extent = name.empty() ? number : symbolFor(name, ofFile);
      result.ports[index].sizes.push_back(extent);
      if (!ofFile.isFixed())
        bind(input, dim, extent);
    }
  }

  void takeDeclared(size_t index) {
    const Sizes &sizes = *inputs[index].sizes;
    // As long as an input has only a batch, it keeps that whatever the others are given.
    bool keepsBatch =
        isBatch && !declared.isBinding && !sizes.empty() && sizes.dropFront().isFixed();
    for (auto [dim, declaredExtent] : enumerate(sizes)) {
      Extent ofFile = isDerived(declaredExtent) ? 0 : declaredExtent, extent = ofFile;
      if (!ofFile.isFixed() && (keepsBatch || !values.contains(symbolIn(ofFile)))) {
        noteOwnBatch(index, ofFile);
        extent = isBatch
                     ? symbolFor("", ofFile)
                     : ofFile.substitute([&](const Symbol &x) { return symbolFor("", Extent(x)); });
        bind(inputs[index], dim, extent);
      } else if (!ofFile.isFixed()) {
        extent = translate(ofFile);
        // Undoing a multiple leaves a quotient, which is the batch wherever it is allowed.
        if (isBatch && !extent.isFixed())
          extent = symbolFor("", ofFile);
      }
      result.ports[index].sizes.push_back(extent);
    }
  }

  void takeDerived() {
    for (auto [input, shape, port] : zip(inputs, given, result.ports))
      for (auto [dim, ofFile] : enumerate(shape ? Sizes() : *input.sizes)) {
        if (!isDerived(ofFile))
          continue;
        require(!ofFile.dependsOn([&](const Symbol &x) { return !values.contains(x); }),
                "input " + quote(input.name) + " has an extent that no other settles");
        port.sizes[dim] = translate(ofFile);
      }
  }

  void noteOwnBatch(size_t index, Extent ofFile) {
    if (!isBatch || !declared.isBinding || values.contains(symbolIn(ofFile)) || symbols.empty())
      return;
    result.warnings.push_back("the first extent of input " + quote(inputs[index].name) +
                              " was exported as unrelated to the batch, but is taken to be the "
                              "batch; to part them, give it another name, as in --input-shape " +
                              printable(inputs[index].name) + "=" +
                              inputs[index].sizes->with(0, Extent(Symbol{"M"})).format() +
                              " with N for the others");
  }

  /// Learns the value of a symbol of the file from an extent that holds it.
  void bind(const DeclaredInput &input, size_t dim, Extent value) {
    Extent ofFile = (*input.sizes)[dim];
    const Symbol &symbol = symbolIn(ofFile);
    bool isNew = values.try_emplace(symbol, solve(ofFile, value)).second;
    if (!declared.isBinding)
      return;
    std::string place = "dimension " + std::to_string(dim) + " of input " + quote(input.name);
    std::string exported = "input " + quote(input.name) + " was exported for extents ";
    Claim agrees = Claim::equal(translate(ofFile), value);
    require(!agrees.neverHolds() || (isNew && !value.isFixed()),
            isNew ? exported + "of the form " + formatExtent(ofFile) +
                        ", but --input-shape gives " + formatExtent(value)
                  : "--input-shape gives " + place +
                        " another extent than a dimension that was exported as equal to it");
    require(isNew || !isBatch || value.isFixed() == translate(ofFile).isFixed(),
            "--input-shape gives " + place +
                " another extent than a dimension that was exported as equal to it");
    guards.push_back({agrees, place + " was exported as " + formatExtent(ofFile)});
    bounds.push_back({ofFile, value, exported});
  }

  Extent translate(Extent ofFile) const {
    return ofFile.substitute([&](const Symbol &symbol) { return values.at(symbol); });
  }

  void requireKnownNames() const {
    StringSet<> known;
    for (const Named &named : symbols)
      known.insert_range(named.names.keys());
    for (const Symbol &symbol : make_first_range(values))
      known.insert_range(namesOf(symbol).keys());
    auto own = map_to_vector(symbols, [](const Named &x) { return x.symbol.name; });
    for (const ExtentRange &range : options.extents)
      require(known.contains(range.name) || range.isShared,
              "--extent names " + quote(range.name) + ", but " +
                  (own.empty() ? "the model has no run-time extents"
                               : "the model's run-time extents are " + listSome(own)));
  }

  /// The ranges of the export, unless `--extent` replaces them, and its other guards.
  void addGuards() {
    for (const auto &[ofFile, value, exported] : bounds) {
      const ExtentRange *range = rangeFor(namesOf(symbolIn(ofFile)));
      bool isReplaced = value.dependsOn([&](const Symbol &symbol) {
        return any_of(symbols, [&](const Named &x) {
          return x.symbol.name == symbol.name && rangeFor(x.names);
        });
      });
      if (isReplaced)
        continue;
      auto limit = [&](Claim claim, const Twine &text) {
        require(!claim.neverHolds(),
                exported + text + ", but --input-shape gives " + formatExtent(value));
        guards.push_back({claim, (exported + text + ", which --extent can widen").str()});
      };
      int64_t least = range ? range->least : ofFile.least();
      int64_t most = range ? range->most : ofFile.most();
      limit(Claim::atMost(least, value), "of at least " + Twine(least));
      limit(Claim::atMost(value, most), "of at most " + Twine(most));
    }
    for (const Condition &guard : declared.guards)
      if (!guard.claim.alwaysHolds())
        guards.push_back({{translate(guard.claim.margin)}, guard.message});
  }

  Symbol finalSymbol(const Named &named) const {
    Symbol symbol = named.symbol;
    if (const ExtentRange *range = rangeFor(named.names)) {
      symbol.least = range->least;
      symbol.most = std::min(range->most, maxElements);
      symbol.typical = range->typical.value_or(symbol.typical);
    }
    symbol.typical = std::clamp(symbol.typical, symbol.least, symbol.most);
    auto earlier = find_if(choice.ranges, [&](const Symbol &x) { return x.name == symbol.name; });
    return earlier != choice.ranges.end() ? *earlier : symbol;
  }

  /// Gives the symbols their ranges, and checks the guards as far as those allow.
  ResolvedInputs finish() {
    std::vector<Symbol> ranges;
    for (const Named &named : symbols)
      ranges.push_back(finalSymbol(named));
    for (Condition &guard : guards) {
      guard.claim.margin = withRanges(guard.claim.margin, ranges);
      require(!guard.claim.neverHolds(), guard.message + ", which the given shapes rule out");
      require(isBatch || guard.claim.typicallyHolds(),
              guard.message + ", which the typical extents break; choose others, as in --extent " +
                  (ranges.empty() ? "" : ranges.front().name) + "=LEAST:TYPICAL:MOST");
    }
    for (Symbol &symbol : ranges)
      symbol = declared.isSettled ? symbol : narrowed(symbol, guards, result.extents.reasons);
    auto settled = [&](Extent x) {
      return withRanges(x, ranges).substitute([&](const Symbol &symbol) {
        return symbol.name == choice.batchSymbol ? *choice.batch : Extent(symbol);
      });
    };
    for (Condition &guard : guards)
      if (guard.claim.margin = settled(guard.claim.margin); !guard.claim.alwaysHolds())
        result.extents.conditions.push_back(guard);

    std::vector<Symbol> &ordered = result.extents.symbols;
    for (Port &port : result.ports) {
      for (Extent &extent : port.sizes)
        addSymbols(extent = settled(extent), ordered);
      port.batched = isBatch && !port.sizes.isFixed();
      port.shape = Dims((port.batched ? port.sizes.with(0, 1) : port.sizes).typical()).vec();
    }
    if (isBatch || ordered.empty())
      for (Port &port : result.ports)
        port.sizes.clear();
    return std::move(result);
  }

  /// An extent whose range the export limits, and the start of a message about it.
  struct Bound {
    Extent ofFile, value;
    std::string exported;
  };

  ArrayRef<DeclaredInput> inputs;
  ArrayRef<const InputShape *> given;
  const DeclaredExtents &declared;
  const ImportOptions &options;
  const ExtentChoice &choice;
  bool isBatch = false;
  /// Until `finish`, formulas hold these without their ranges.
  std::vector<Named> symbols;
  std::map<Symbol, Extent> values;
  std::vector<Bound> bounds;
  std::vector<Condition> guards;
  ResolvedInputs result;
};

} // namespace

ResolvedInputs settleExtents(ArrayRef<DeclaredInput> inputs, ArrayRef<const InputShape *> given,
                             const DeclaredExtents &declared, const ImportOptions &options,
                             const ExtentChoice &choice) {
  return Settler(inputs, given, declared, options, choice).settle();
}

} // namespace tcc
