#include "compiler/import/pt2/Guards.h"

#include "compiler/import/pt2/Formulas.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

using llvm::StringRef;

namespace tcc::pt2 {
namespace {

/// Export sets sizes of zero and one aside while it traces, and holds for them all the same.
constexpr int64_t habitualMinimum = 2;

/// As export names a placeholder: "x_mask_0" for L['x']['mask'][0].
std::string placeholderName(StringRef path) {
  llvm::SmallVector<std::string> words;
  for (StringRef rest = path; !(rest = rest.drop_until(llvm::isAlnum)).empty();) {
    words.push_back(rest.take_while(llvm::isAlnum).lower());
    rest = rest.drop_front(words.back().size());
  }
  return llvm::join(words, "_");
}

class ExtentReader {
public:
  ExtentReader(const Json &program, llvm::MutableArrayRef<DeclaredInput> inputs, GraphBuilder &g)
      : program(program), inputs(inputs), g(g) {}

  DeclaredExtents read(llvm::ArrayRef<TensorMeta> records) {
    for (auto [input, record] : llvm::zip(inputs, records)) {
      input.sizes.emplace();
      for (const RecordedExtent &size : record.sizes) {
        require(!size.isStatic() || size.value >= 0, "the graph is damaged: an extent is negative");
        input.sizes->push_back(
            size.isStatic() ? size.value
                            : openExtent(size, nameOfDimension(input.name, input.sizes->size())));
      }
    }
    if (const Json *guards = program.find("guards_code"); guards && !symbols.empty()) {
      for (const Json &guard : guards->asArray())
        joinEqualSymbols(guard.asString());
      for (const Json &guard : guards->asArray())
        addGuard(guard.asString());
    }
    return std::move(extents);
  }

private:
  /// Declares a symbol unless it is known.
  Extent symbol(StringRef ofFile, const std::string &name, int64_t example) {
    Symbol declared{name};
    if (const Json *range = program["range_constraints"].find(ofFile.str())) {
      const Json &low = (*range)["min_val"], &high = (*range)["max_val"];
      if (high.isInt())
        declared.most = std::clamp<int64_t>(high.asInt(), 1, maxElements);
      if (low.isInt() && low.asInt() > habitualMinimum)
        declared.least = std::min(low.asInt(), declared.most - 1);
    }
    declared.typical =
        std::clamp(example > 0 ? example : habitualMinimum, declared.least, declared.most);
    extents.aliases.try_emplace(ofFile, name);
    return symbols.try_emplace(ofFile, declared).first->second;
  }

  /// A formula other than a multiple of one symbol plus a constant counts as a symbol itself.
  Extent openExtent(const RecordedExtent &size, const std::string &name) {
    Extent formula;
    if (g.attempt("", [&] {
          formula = parseFormula(size.formula, [](StringRef x) { return Extent(Symbol{x.str()}); });
        }))
      formula = 0;
    const Symbol *root = formula.linearSymbol();
    if (!root)
      return symbol(size.formula, name, size.value);
    int64_t multiple = formula.terms().front().coefficient;
    Extent example = floorDiv(Extent(size.value) - formula.constant(), multiple);
    return symbol(root->name, name + (formula.asSymbol() ? "" : "_base"), example.fixed()) *
               multiple +
           formula.constant();
  }

  /// The extent that "L['x'].size()[1]" names.
  Extent extentAt(StringRef source) const {
    auto [path, rest] = source.drop_front().rsplit(".size()[");
    std::string name = placeholderName(path);
    StringRef inner = name;
    const DeclaredInput *found = nullptr;
    if (size_t index; inner.consume_front("flat_args_") && !inner.getAsInteger(10, index))
      found = index < inputs.size() ? &inputs[index] : nullptr;
    for (const std::string &candidate :
         {name, name + "_1", StringRef(name).split('_').second.str()})
      for (const DeclaredInput &input : inputs)
        if (!found && placeholderName(input.name) == candidate)
          found = &input;
    size_t dim = 0;
    require(found && !rest.consumeInteger(10, dim) && dim < found->sizes->size(),
            quote(source) + " is no extent of an input");
    return (*found->sizes)[dim];
  }

  /// Export often gives each input its own symbols, and adds guards that they are equal.
  void joinEqualSymbols(StringRef guard) {
    auto [left, right] = guard.split(" == ");
    Extent a, b;
    auto read = [&](StringRef source) { return extentAt(source); };
    if (g.attempt("", [&] { a = parseFormula(left, read), b = parseFormula(right, read); }) ||
        !a.asSymbol() || !b.asSymbol() || a == b || a.typical() != b.typical())
      return;
    if (comesFirst(b, a))
      std::swap(a, b);
    Symbol joined = *a.asSymbol();
    joined.least = std::max(a.least(), b.least());
    joined.most = std::min(a.most(), b.most());
    if (joined.least == joined.most)
      return;
    for (auto &[alias, name] : extents.aliases)
      if (name == b.asSymbol()->name)
        name = joined.name;
    extents.aliases[b.asSymbol()->name] = joined.name;
    for (DeclaredInput &input : inputs)
      for (Extent &extent : *input.sizes)
        extent = extent.substitute(
            [&](const Symbol &x) { return Extent(Extent(x) == a || Extent(x) == b ? joined : x); });
  }

  bool comesFirst(Extent a, Extent b) const {
    for (const DeclaredInput &input : inputs)
      for (Extent extent : *input.sizes)
        if (extent == a || extent == b)
          return extent == a;
    return false;
  }

  void addGuard(StringRef guard) {
    // The inputs of a compiled model are always dense.
    if (guard.contains(".stride()") || guard.contains(".storage_offset()") ||
        !guard.contains(".size()"))
      return;
    std::optional<Refusal> refusal = g.attempt("", [&] {
      Claim claim = parseGuard(guard, [&](StringRef source) { return extentAt(source); });
      extents.guards.push_back({claim, "the model was exported for " + readable(guard)});
    });
    if (refusal)
      g.warn("the model was exported for " + readable(guard) +
             ", which is not checked when it runs: " + refusal->cause);
  }

  /// "x.size()[1] <= 512" for "L['x'].size()[1] <= 512".
  static std::string readable(StringRef guard) {
    std::string text;
    for (StringRef rest = guard; !rest.empty();) {
      auto [before, after] = rest.split("L['");
      auto [name, next] = after.split("']");
      text += (before + name).str();
      rest = next;
    }
    return printable(text);
  }

  const Json &program;
  llvm::MutableArrayRef<DeclaredInput> inputs;
  GraphBuilder &g;
  llvm::StringMap<Extent> symbols;
  DeclaredExtents extents{.isBinding = true};
};

} // namespace

DeclaredExtents declareExtents(const Json &program, llvm::ArrayRef<TensorMeta> records,
                               llvm::MutableArrayRef<DeclaredInput> inputs, GraphBuilder &g) {
  return ExtentReader(program, inputs, g).read(records);
}

} // namespace tcc::pt2
