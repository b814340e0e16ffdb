#include "compiler/import/Inputs.h"

#include "compiler/import/GraphBuilder.h"
#include "compiler/import/InputExtents.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tcc {
namespace {

/// Guesses, which only choose schedules. Most image models were trained at this size.
constexpr int64_t usualImageSide = 224, usualChannels = 3, usualLength = 128, longLength = 16384;

std::string listNames(ArrayRef<DeclaredInput> inputs) {
  return join(map_range(inputs, [](const DeclaredInput &input) { return quote(input.name); }),
              ", ");
}

std::string optionFor(const DeclaredInput &input, const std::string &shape) {
  return "--input-shape " + printable(input.name) + "=" + shape;
}

std::string describeShapeless(ArrayRef<DeclaredInput> inputs) {
  auto example = [](const DeclaredInput &input) { return optionFor(input, "1x3x224x224"); };
  bool isOne = inputs.size() == 1;
  return std::string("the file does not give the ") +
         (isOne ? "shape of input " : "shapes of inputs ") + listNames(inputs) +
         (isOne ? "; pass it as " : "; pass them as ") + join(map_range(inputs, example), " ") +
         " (with a name in capitals, such as N, for an extent that varies at run time)";
}

/// For each input, the `--input-shape` that is meant for it, or null.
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

} // namespace

Symbol guessSymbol(std::string name, ArrayRef<bool> isOpen, size_t dim,
                   const ExtentChoice &choice) {
  bool isImage = isOpen.size() >= 4 && isOpen.back();
  int64_t typical = choice.guessesLong ? longLength : usualLength;
  if (dim == 0 && (StringRef(name).contains_insensitive("batch") || isOpen.size() >= 4 ||
                   is_contained(isOpen.drop_front(), true)))
    typical = 1;
  else if (isImage && dim == 1 && isOpen[2])
    typical = usualChannels;
  else if (isOpen.size() == 4 && dim >= 1 && count(isOpen.drop_front(), true) >= 2)
    typical = usualImageSide;
  return {.name = std::move(name), .typical = typical};
}

std::string nameOfDimension(StringRef input, size_t dim) {
  return (input + "_dim" + Twine(dim)).str();
}

std::optional<ResolvedInputs> resolveInputs(ArrayRef<DeclaredInput> declared,
                                            const DeclaredExtents &extents,
                                            const ImportOptions &options,
                                            const ExtentChoice &choice, Problems &problems) {
  bool isSettled = true;
  auto refuse = [&](std::string cause) {
    problems.note(std::move(cause));
    isSettled = false;
  };
  for (const DeclaredInput &input : declared)
    if (!input.problem.empty())
      refuse(input.problem);

  std::vector<const InputShape *> matches = matchInputShapes(declared, options.inputShapes);
  std::vector<DeclaredInput> shapeless;
  for (auto [input, match] : zip(declared, matches)) {
    if (!match && !input.sizes)
      shapeless.push_back(input);
    if (match && input.sizes && input.sizes->size() != match->shape.size())
      refuse("input " + quote(input.name) + " has the shape " + input.sizes->format() +
             ", but --input-shape gives it " + countedNoun(match->shape.size(), "dimension"));
    if (match && extents.isBinding && input.dtype && match->dtype && match->dtype != input.dtype)
      refuse("input " + quote(input.name) + " was exported as " +
             std::string(dtypeName(*input.dtype)) + ", which --input-shape cannot change");
  }
  if (!shapeless.empty())
    refuse(describeShapeless(shapeless));
  if (!isSettled)
    return std::nullopt;

  ResolvedInputs resolved = settleExtents(declared, matches, extents, options, choice);
  for (auto [port, input, match] : zip(resolved.ports, declared, matches)) {
    port.name = input.name;
    port.dtype = (match && match->dtype ? match->dtype : input.dtype).value_or(DType::F32);
  }
  return resolved;
}

} // namespace tcc
