#include "compiler/import/onnx/Node.h"

#include "compiler/import/compose/Indexing.h"
#include "runtime/support/Text.h"

namespace tcc::onnx {
namespace {

using Kind = AttributeProto::Kind;

/// Far more than any list of extents, axes or split sizes.
constexpr int64_t maxListLength = 1 << 20;

std::string inputName(size_t i) { return "input " + std::to_string(i); }

const char *describe(Kind kind) {
  switch (kind) {
  case Kind::Float:
    return "a float";
  case Kind::Int:
    return "an integer";
  case Kind::String:
    return "a string";
  case Kind::Tensor:
    return "a tensor";
  case Kind::Graph:
    return "a graph";
  case Kind::Floats:
    return "a list of floats";
  case Kind::Ints:
    return "a list of integers";
  case Kind::Strings:
    return "a list of strings";
  case Kind::SparseTensor:
    return "a sparse tensor";
  default:
    return "of another kind";
  }
}

bool holds(const AttributeProto &attribute, Kind kind) {
  return attribute.kind == kind && (kind != Kind::Tensor || attribute.tensor) &&
         (kind != Kind::Graph || attribute.graph) &&
         (kind != Kind::SparseTensor || attribute.sparseTensor);
}

Value checkedList(Value list, llvm::StringRef what) {
  require(countOf(list) <= maxListLength, what + " has too many entries");
  return list;
}

} // namespace

Node::Node(GraphBuilder &g, Surroundings &surroundings, int64_t opset, Operands inputs,
           std::vector<AttributeProto> attributes, llvm::ArrayRef<Name> outputNames)
    : g(g), surroundings(surroundings), opset(opset), operands(std::move(inputs)),
      attributes(std::move(attributes)), outputNames(outputNames), outputs(outputNames.size()),
      operandUsed(operands.size()), attributeUsed(this->attributes.size()) {}

Operand Node::operand(size_t i) {
  if (!has(i))
    return {};
  operandUsed[i] = true;
  return operands[i];
}

Value Node::stored(size_t i) {
  require(has(i), inputName(i) + " is missing");
  require(!operands[i].sequence, inputName(i) + " is a sequence, but must be a tensor");
  return operand(i).tensor;
}

Value Node::inputOfRank(size_t i, int64_t least, int64_t most) {
  int64_t rank = rankOf(stored(i));
  if (rank < least || rank > most)
    throw Error(inputName(i) + " is " + sizesOf(stored(i)).format() + ", but must have " +
                (least == most  ? ""
                 : rank < least ? "at least "
                                : "at most ") +
                countedNoun(rank < least ? least : most, "dimension"));
  return input(i);
}

llvm::SmallVector<Value> Node::inputs() {
  llvm::SmallVector<Value> values = {input(0)};
  for (size_t i = 1; i < inputCount(); ++i)
    values.push_back(input(i));
  return values;
}

Expr Node::floatExpr(size_t i) {
  DType dtype = dtypeOf(stored(i));
  require(isFloat(dtype), inputName(i) + " must hold floats, not " + std::string(dtypeName(dtype)));
  return expr(i);
}

const Sequence &Node::sequence(size_t i) {
  require(operand(i).sequence != nullptr, inputName(i) + " must be a sequence");
  return *operands[i].sequence;
}

Sizes Node::sizes(size_t i, llvm::StringRef what) {
  require(!isFloat(dtypeOf(stored(i))), what + " must be given in integers");
  return g.measureExtents(checkedList(input(i), what));
}

Extent Node::extent(size_t i, llvm::StringRef what) {
  require(isOneElement(stored(i)), what + " must be a single number");
  return sizes(i, what).front();
}

Shape Node::knownInts(size_t i, llvm::StringRef what) {
  require(!isFloat(dtypeOf(stored(i))), what + " must be given in integers");
  return g.evaluateExtents(checkedList(input(i), what), what).fixed();
}

int64_t Node::knownInt(size_t i, llvm::StringRef what) {
  require(isOneElement(stored(i)), what + " must be a single number");
  return knownInts(i, what).front();
}

std::vector<double> Node::knownReals(size_t i, llvm::StringRef what) {
  return g.evaluate(checkedList(input(i), what), what).toDoubles();
}

double Node::knownReal(size_t i, llvm::StringRef what) {
  require(countOf(stored(i)) == 1, what + " must be a single number");
  return knownReals(i, what).front();
}

std::optional<Sizes> Node::movedSizes(Name name, size_t i, int64_t since) {
  if (opset < since)
    return hasAttribute(name) ? std::optional<Sizes>(ints(name)) : std::nullopt;
  if (has(i) && isInteger(dtypeOf(stored(i))) && isFromData(i))
    return compose::measureSigned(g, input(i));
  return has(i) ? std::optional(sizes(i, "the input " + quote(name))) : std::nullopt;
}

std::optional<Shape> Node::movedInts(Name name, size_t i, int64_t since) {
  if (opset < since)
    return hasAttribute(name) ? std::optional(ints(name)) : std::nullopt;
  return has(i) ? std::optional(knownInts(i, "the input " + quote(name))) : std::nullopt;
}

bool Node::hasAttribute(Name name) const {
  return llvm::any_of(attributes, [&](const AttributeProto &given) { return given.name == name; });
}

const AttributeProto &Node::attribute(Name name, Kind kind) {
  for (auto [i, given] : llvm::enumerate(attributes)) {
    if (given.name != name)
      continue;
    if (!holds(given, kind))
      throw DefiniteError("the attribute " + quote(name) + " must be " + describe(kind));
    attributeUsed[i] = true;
    return given;
  }
  throw DefiniteError("the attribute " + quote(name) + " is missing");
}

int64_t Node::integer(Name name, std::optional<int64_t> otherwise) {
  return otherwise && !hasAttribute(name) ? *otherwise : attribute(name, Kind::Int).integer;
}

double Node::real(Name name, std::optional<double> otherwise) {
  return otherwise && !hasAttribute(name) ? *otherwise : attribute(name, Kind::Float).real;
}

Name Node::text(Name name, std::optional<Name> otherwise) {
  return otherwise && !hasAttribute(name) ? *otherwise : attribute(name, Kind::String).text;
}

Shape Node::ints(Name name, std::optional<Shape> otherwise) {
  if (otherwise && !hasAttribute(name))
    return *otherwise;
  return Shape(Dims(attribute(name, Kind::Ints).integers));
}

std::vector<double> Node::reals(Name name) {
  const std::vector<float> &values = attribute(name, Kind::Floats).reals;
  return {values.begin(), values.end()};
}

const GraphProto &Node::graph(Name name) { return *attribute(name, Kind::Graph).graph; }

int64_t Node::axis(int64_t rank, std::optional<int64_t> otherwise, Name name) {
  return wrapAxis(integer(name, otherwise), rank);
}

size_t Node::choose(Name name, llvm::ArrayRef<Name> options) {
  Name given = text(name, options.front());
  if (const Name *found = llvm::find(options, given); found != options.end())
    return found - options.begin();
  std::string known;
  for (Name option : options)
    known += (known.empty() ? "" : ", ") + std::string(option);
  throw DefiniteError("the attribute " + quote(name) + " is " + quote(given) +
                      ", but must be one of " + known);
}

void Node::ignore(Name name) {
  for (auto [i, given] : llvm::enumerate(attributes))
    if (given.name == name)
      attributeUsed[i] = true;
}

void Node::setResult(Value value, size_t i) {
  DType own = has(0) && operands[0].tensor ? dtypeOf(operands[0].tensor) : dtypeOf(value);
  setResultAs(computeType(own) == dtypeOf(value) ? own : dtypeOf(value), value, i);
}

void Node::setResultAs(DType dtype, Value value, size_t i) {
  setOutput(i, {dtype == dtypeOf(value) ? value : g.narrow(value, dtype)});
}

void Node::setOutput(size_t i, Operand operand) {
  // What a shape holds beside its open extents is then a constant again.
  if (operand.tensor)
    operand.tensor = g.simplifyExtents(operand.tensor);
  if (i < outputs.size())
    outputs[i] = std::move(operand);
}

Operands Node::finish() {
  for (auto [i, given] : llvm::enumerate(attributes))
    if (!attributeUsed[i])
      throw DefiniteError("the attribute " + quote(given.name) +
                          " is repeated, or is not one that tcc knows for this op in opset " +
                          std::to_string(opset));
  for (size_t i = 0; i < inputCount(); ++i)
    if (has(i) && !operandUsed[i])
      throw DefiniteError(inputName(i) + " is not supported for this op");
  Operands results;
  for (auto [i, output] : llvm::enumerate(outputs)) {
    if (wants(i) && !output)
      throw DefiniteError("output " + std::to_string(i) + " is not supported for this op");
    results.push_back(output.value_or(Operand()));
  }
  return results;
}

int64_t wrapAxis(int64_t axis, int64_t rank) {
  if (axis < -rank || axis >= rank)
    throw Error("axis " + std::to_string(axis) + " is out of range for " +
                countedNoun(rank, "dimension"));
  return axis < 0 ? axis + rank : axis;
}

Shape wrapAxes(Dims axes, int64_t rank) {
  Shape dims;
  for (int64_t axis : axes) {
    int64_t dim = wrapAxis(axis, rank);
    require(!llvm::is_contained(dims, dim), "axis " + llvm::Twine(dim) + " is repeated");
    dims.push_back(dim);
  }
  return dims;
}

void requireLength(Name name, size_t length, size_t count) {
  if (length != count)
    throw Error(quote(name) + " has " + countedNoun(length, "value") + ", but needs " +
                std::to_string(count));
}

} // namespace tcc::onnx
