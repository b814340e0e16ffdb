#include "compiler/import/Inputs.h"

#include "compiler/import/GraphBuilder.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace llvm;

namespace tcc {
namespace {

constexpr int64_t dynamic = DeclaredInput::dynamic;

std::string listNames(ArrayRef<DeclaredInput> inputs) {
  return join(map_range(inputs, [](const DeclaredInput &input) { return quote(input.name); }),
              ", ");
}

/// As the user would type it: "Nx3x?x?".
std::string formatDeclared(Dims shape, bool mayHaveBatch = true) {
  SmallVector<std::string> extents;
  for (int64_t extent : shape) {
    if (extent != dynamic)
      extents.push_back(std::to_string(extent));
    else
      extents.push_back(extents.empty() && mayHaveBatch ? "N" : "?");
  }
  return shape.empty() ? "scalar" : join(extents, "x");
}

std::string optionFor(const DeclaredInput &input, const std::string &shape) {
  return "--input-shape " + printable(input.name) + "=" + shape;
}

bool hasOpenExtents(const DeclaredInput &input) {
  return input.shape && !input.shape->empty() && is_contained(drop_begin(*input.shape), dynamic);
}

Port fromOption(const DeclaredInput &input, const InputShape &given) {
  Port port{input.name, given.dtype.value_or(input.dtype.value_or(DType::F32)), given.shape,
            given.runtimeBatch};
  if (port.batched)
    port.shape.at(0) = 1;
  return port;
}

Port fromFile(const DeclaredInput &input) {
  Port port{input.name, input.dtype.value_or(DType::F32), Dims(*input.shape).vec()};
  port.batched = !port.shape.empty() && port.shape[0] == dynamic;
  if (port.batched)
    port.shape[0] = 1;
  return port;
}

std::string describeShapeless(ArrayRef<DeclaredInput> inputs) {
  auto example = [](const DeclaredInput &input) { return optionFor(input, "1x3x224x224"); };
  bool isOne = inputs.size() == 1;
  return std::string("the file does not give the ") +
         (isOne ? "shape of input " : "shapes of inputs ") + listNames(inputs) +
         (isOne ? "; pass it as " : "; pass them as ") + join(map_range(inputs, example), " ") +
         " (with N as the first extent for a run-time batch)";
}

/// One message for all the `inputs`, which `--input-shape` leaves out. Empty if none needs it.
std::string describeOpen(ArrayRef<DeclaredInput> inputs) {
  StringMap<int64_t> uses;
  StringSet<> beyondFirst;
  for (const DeclaredInput &input : inputs)
    for (auto [dim, symbol] : enumerate(input.symbols))
      if (!symbol.empty() && (*input.shape)[dim] == dynamic) {
        ++uses[symbol];
        if (dim > 0)
          beyondFirst.insert(symbol);
      }

  std::vector<DeclaredInput> open;
  std::vector<std::string> options, shared;
  for (const DeclaredInput &input : inputs) {
    // An extent that must be fixed elsewhere cannot be the batch here.
    bool fixesFirst = !input.symbols.empty() && beyondFirst.contains(input.symbols.front());
    if (!fixesFirst && !hasOpenExtents(input))
      continue;
    open.push_back(input);
    options.push_back(optionFor(input, formatDeclared(*input.shape, !fixesFirst)));
    for (const std::string &symbol : input.symbols)
      if (beyondFirst.contains(symbol) && std::exchange(uses[symbol], 0) > 1)
        shared.push_back(symbol);
  }
  if (open.empty())
    return "";
  return (open.size() == 1 ? "input " : "inputs ") + listNames(open) +
         (open.size() == 1 ? " has" : " have") +
         " dynamic extents, and only the batch can vary at run time; fix them with " +
         join(options, " ") + ", with a number for each ?" +
         (shared.empty() ? "" : " (the same wherever the file has " + listSome(shared) + ")");
}

/// The extents that `--input-shape` gives to the file's symbols.
StringMap<int64_t> bindSymbols(ArrayRef<DeclaredInput> declared,
                               ArrayRef<const InputShape *> matches) {
  StringMap<int64_t> extents;
  for (auto [input, given] : zip(declared, matches))
    if (given && given->shape.size() == input.symbols.size())
      for (auto [dim, symbol] : enumerate(input.symbols))
        if (!symbol.empty() && (dim > 0 || !given->runtimeBatch))
          extents.try_emplace(symbol, given->shape[dim]);
  return extents;
}

/// An input that cannot do without `--input-shape` takes the extents that it shares with others.
DeclaredInput withSharedExtents(DeclaredInput input, const StringMap<int64_t> &extents) {
  if (hasOpenExtents(input))
    for (auto [symbol, extent] : zip(input.symbols, *input.shape))
      if (auto bound = extents.find(symbol); bound != extents.end())
        extent = bound->second;
  return input;
}

} // namespace

std::vector<const InputShape *> matchInputShapes(ArrayRef<DeclaredInput> declared,
                                                 ArrayRef<InputShape> given) {
  require(given.size() <= declared.size(),
          "--input-shape is given " + countedNoun(given.size(), "time") + ", but the model has " +
              countedNoun(declared.size(), "input") + ": " + listNames(declared));
  std::vector<const InputShape *> matches(declared.size());
  for (const InputShape &shape : given) {
    if (shape.name.empty())
      continue;
    const auto *input =
        find_if(declared, [&](const DeclaredInput &other) { return other.name == shape.name; });
    require(input != declared.end(), "--input-shape names " + quote(shape.name) +
                                         ", but the model's inputs are " + listNames(declared));
    const InputShape *&match = matches[input - declared.begin()];
    require(!match, "--input-shape is given twice for " + quote(shape.name));
    match = &shape;
  }
  for (const InputShape &shape : given)
    if (shape.name.empty())
      *find(matches, nullptr) = &shape;
  return matches;
}

std::optional<std::vector<Port>> resolveInputs(ArrayRef<DeclaredInput> declared,
                                               ArrayRef<InputShape> given, Problems &problems) {
  bool isSettled = true;
  auto refuse = [&](std::string cause) {
    problems.note(std::move(cause));
    isSettled = false;
  };
  for (const DeclaredInput &input : declared)
    if (!input.problem.empty())
      refuse(input.problem);

  std::vector<const InputShape *> matches = matchInputShapes(declared, given);
  StringMap<int64_t> extents = bindSymbols(declared, matches);
  std::vector<Port> ports;
  std::vector<DeclaredInput> shapeless, leftToFile;
  for (auto [input, match] : zip(declared, matches)) {
    if (match && input.shape && input.shape->size() != match->shape.size())
      refuse("input " + quote(input.name) + " has the shape " + formatDeclared(*input.shape) +
             ", but --input-shape gives it " + countedNoun(match->shape.size(), "dimension"));
    else if (match)
      ports.push_back(fromOption(input, *match));
    else if (input.shape)
      ports.push_back(fromFile(leftToFile.emplace_back(withSharedExtents(input, extents))));
    else
      shapeless.push_back(input);
  }
  if (!shapeless.empty())
    refuse(describeShapeless(shapeless));
  if (std::string open = describeOpen(leftToFile); !open.empty())
    refuse(std::move(open));
  return isSettled ? std::optional(std::move(ports)) : std::nullopt;
}

} // namespace tcc
