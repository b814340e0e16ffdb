#include "compiler/import/Inputs.h"

#include "compiler/import/GraphBuilder.h"
#include "runtime/support/Text.h"

#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace tcc {
namespace {

std::string listNames(ArrayRef<DeclaredInput> inputs) {
  return join(map_range(inputs, [](const DeclaredInput &input) { return quote(input.name); }),
              ", ");
}

/// As the user would type it: "Nx3x?x?".
std::string formatDeclared(Dims shape) {
  SmallVector<std::string> extents;
  for (int64_t extent : shape) {
    if (extent != DeclaredInput::dynamic)
      extents.push_back(std::to_string(extent));
    else
      extents.push_back(extents.empty() ? "N" : "?");
  }
  return shape.empty() ? "scalar" : join(extents, "x");
}

Port fromOption(const DeclaredInput &input, const InputShape &given) {
  Port port{input.name, given.dtype.value_or(input.dtype.value_or(DType::F32)), given.shape,
            given.runtimeBatch};
  if (input.shape && input.shape->size() != given.shape.size())
    throw Error("input " + quote(input.name) + " has the shape " + formatDeclared(*input.shape) +
                ", but --input-shape gives it " + countOf(given.shape.size(), "dimension"));
  if (port.batched)
    port.shape.at(0) = 1;
  return port;
}

Port fromFile(const DeclaredInput &input) {
  std::string option = "--input-shape " + printable(input.name) + "=";
  if (!input.shape)
    throw Error("the file does not give the shape of input " + quote(input.name) + "; pass it as " +
                option + "1x3x224x224 (with N as the first extent for a run-time batch)");
  Port port{input.name, input.dtype.value_or(DType::F32),
            std::vector<int64_t>(input.shape->begin(), input.shape->end())};
  port.batched = !port.shape.empty() && port.shape[0] == DeclaredInput::dynamic;
  if (port.batched)
    port.shape[0] = 1;
  if (is_contained(port.shape, DeclaredInput::dynamic))
    throw Error("input " + quote(input.name) + " has dynamic extents, and only the batch can vary" +
                " at run time; fix them with " + option + formatDeclared(*input.shape) +
                ", with a number for each ?");
  return port;
}

} // namespace

std::vector<const InputShape *> matchInputShapes(ArrayRef<DeclaredInput> declared,
                                                 ArrayRef<InputShape> given) {
  require(given.size() <= declared.size(),
          "--input-shape is given " + countOf(given.size(), "time") + ", but the model has " +
              countOf(declared.size(), "input") + ": " + listNames(declared));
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

std::vector<Port> resolveInputs(ArrayRef<DeclaredInput> declared, ArrayRef<InputShape> given) {
  std::vector<Port> ports;
  for (auto [input, match] : zip(declared, matchInputShapes(declared, given)))
    ports.push_back(match ? fromOption(input, *match) : fromFile(input));
  return ports;
}

} // namespace tcc
