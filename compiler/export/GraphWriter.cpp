#include "compiler/export/GraphWriter.h"

#include "dialect/ControlOps.h"
#include "dialect/ShapeOps.h"
#include "extents/Text.h"
#include "runtime/support/Text.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace tcc::onnx {

/// The algebra of `computeIn`, on vectors of one i64.
struct ExtentNodes {
  Id constant(int64_t value) { return w.integers(value); }
  Id add(const Id &a, const Id &b) { return w.node("Add", {a, b}); }
  Id multiply(const Id &a, const Id &b) { return w.node("Mul", {a, b}); }

  Id factor(const Factor &x) {
    if (x.kind == Factor::Variable)
      return w.scope.extents.at(Extent(x.symbol));
    if (!w.scope.factors.contains(&x)) {
      Id id = x.kind == Factor::Quotient ? quotient(x.lhs, larger(x.rhs, 1))
                                         : w.node(x.kind == Factor::Minimum ? "Min" : "Max",
                                                  {w.extent(x.lhs), w.extent(x.rhs)});
      w.scope.factors[&x] = id;
    }
    return w.scope.factors[&x];
  }

  /// Div rounds towards zero, and Mod has the sign of the divisor.
  Id quotient(Extent dividend, Extent divisor) {
    Id a = w.extent(dividend), b = w.extent(divisor);
    return w.node("Div", {dividend.least() < 0 ? w.node("Sub", {a, w.node("Mod", {a, b})}) : a, b});
  }

  GraphWriter &w;
};

const NodeWriters::Writer *NodeWriters::find(Operation *op) const {
  auto found = writers.find(op->getName().getTypeID());
  return found == writers.end() ? nullptr : &found->second;
}

const NodeWriters &NodeWriters::all() {
  static const NodeWriters table = [] {
    NodeWriters writers;
    addElementwiseNodes(writers);
    addIndexingNodes(writers);
    addLayerNodes(writers);
    return writers;
  }();
  return table;
}

DType computedType(DType dtype) { return dtype < DType::I32 ? DType::I32 : dtype; }

/// Protobuf's readers refuse a name that is not UTF-8.
Id GraphWriter::fresh(const std::string &wish) {
  Id base = isUtf8(wish) && !wish.empty() ? wish : printable(wish) + "_", id = base;
  while (!uses.try_emplace(id, 0).second)
    id = base + "_" + std::to_string(++uses[base]);
  return id;
}

std::vector<Id> GraphWriter::nodeWithResults(size_t count, StringRef op, ArrayRef<Id> inputs,
                                             ArrayRef<Setting> settings) {
  std::vector<Id> results;
  while (results.size() < count)
    results.push_back(fresh((layer.empty() ? "" : layer + "/") + op.str()));
  addNode(scope.graph, results.front(), op, inputs, results, settings);
  return results;
}

Id GraphWriter::addInitializer(const std::string &name, HostTensor value) {
  initializers.push_back({fresh(name), std::move(value)});
  return initializers.back().name;
}

Id GraphWriter::of(Value value) {
  if (auto found = scope.ids.find(value); found != scope.ids.end())
    return found->second;
  // A smaller constant is not worth a node.
  constexpr int64_t fewestExpanded = 4096;
  auto op = llvm::cast<ConstantOp>(value.getDefiningOp());
  HostTensor elements = HostTensor::of(op.getValue());
  bool isExpanded = !op.getName() && elements.isSplat() && elements.count() >= fewestExpanded;
  Id &id = constants[{op.getValue(), op.getNameAttr()}];
  if (id.empty())
    id = addInitializer(op.getName().value_or("constant").str(),
                        isExpanded ? elements.view(Layout::rowMajor({})) : elements);
  return scope.ids[value] = isExpanded ? expand(id, sizesOf(value)) : id;
}

Id GraphWriter::scalar(DType dtype, double value) {
  DType stored = dtype == DType::F32 || dtype == DType::I64 ? dtype : DType::F64;
  Id &id = literals[std::string(dtypeName(stored)) + formatNumber(value)];
  if (id.empty()) {
    HostTensor one = HostTensor::allocate(stored, {});
    if (stored == DType::F32)
      *one.elements<float>() = static_cast<float>(value);
    else if (stored == DType::I64)
      *one.elements<int64_t>() = static_cast<int64_t>(value);
    else
      *one.elements<double>() = value;
    id = addInitializer("scalar", one);
  }
  return cast(id, stored, dtype);
}

Id GraphWriter::integers(Dims values) {
  Id &id = literals[formatShape(values)];
  if (id.empty()) {
    HostTensor list = HostTensor::allocate(DType::I64, std::ssize(values));
    llvm::copy(values, list.elements<int64_t>());
    id = addInitializer("integers", list);
  }
  return id;
}

Id GraphWriter::extent(Extent value) {
  if (!scope.extents.contains(value)) {
    ExtentNodes algebra{*this};
    Id id = computeIn(algebra, value);
    scope.extents[value] = id;
  }
  return scope.extents[value];
}

Id GraphWriter::extents(const Sizes &values) {
  if (values.isFixed())
    return integers(values.fixed());
  auto parts = llvm::map_to_vector(values, [&](Extent x) { return extent(x); });
  return parts.size() == 1 ? parts[0] : node("Concat", parts, {{"axis", 0}});
}

Id GraphWriter::extentAsScalar(Extent value) {
  return value.isFixed() ? scalar(DType::I64, static_cast<double>(value.fixed()))
                         : reshape(extent(value), {});
}

Id GraphWriter::cast(const Id &x, DType from, DType to) {
  return from == to ? x : node("Cast", {x}, {{"to", typeCode(to)}});
}

Id GraphWriter::reshape(const Id &x, const Sizes &shape) {
  if (llvm::all_of(shape, [](Extent x) { return x.least() > 0; }))
    return node("Reshape", {x, extents(shape)});
  return node("Reshape", {x, extents(shape)}, {{"allowzero", 1}});
}

void GraphWriter::requireClaim(Claim claim, const std::string &message) {
  if (!claim.alwaysHolds())
    scope.failures.emplace_back(node("Less", {extentAsScalar(claim.margin), scalar(DType::I64, 0)}),
                                message);
}

/// The formulas of the graph hold only for the extents that a library would accept.
void GraphWriter::readExtents(Block &graph, const OpenExtents &open) {
  std::vector<std::pair<Extent, Id>> dimensions;
  for (Value input : graph.getArguments())
    for (auto [dim, size] : llvm::enumerate(sizesOf(input)))
      if (auto axis = static_cast<int64_t>(dim); !size.isFixed())
        dimensions.emplace_back(size,
                                node("Shape", {of(input)}, {{"start", axis}, {"end", axis + 1}}));
  for (const auto &[size, id] : dimensions) {
    if (!size.linearSymbol() || scope.extents.contains(Extent(*size.linearSymbol())))
      continue;
    Id value = size.constant() == 0 ? id : node("Sub", {id, integers(size.constant())});
    int64_t scale = size.terms().front().coefficient;
    scope.extents[Extent(*size.linearSymbol())] =
        scale == 1 ? value : node("Div", {value, integers(scale)});
  }
  for (const auto &[size, id] : dimensions)
    if (!size.asSymbol())
      scope.failures.emplace_back(reshape(node("Not", {node("Equal", {id, extent(size)})}), {}),
                                  "an extent must be " + formatExtent(size));
  for (const Symbol &symbol : open.symbols) {
    auto refuse = [&](const char *comparison, const char *word, int64_t limit) {
      scope.failures.emplace_back(
          node(comparison, {extentAsScalar(Extent(symbol)), extentAsScalar(limit)}),
          symbol.name + " must be at " + word + " " + std::to_string(limit));
    };
    if (symbol.least > 1)
      refuse("Less", "least", symbol.least);
    if (symbol.most < INT32_MAX)
      refuse("Greater", "most", symbol.most);
  }
  for (const Condition &condition : open.conditions)
    requireClaim(condition.claim, condition.message);
}

void GraphWriter::write(Operation *op) {
  layer = getLayerName(op->getLoc());
  if (auto check = dyn_cast<CheckOp>(op)) {
    Id most = node("ReduceMax", {as(check.getFailed(), DType::I32)}, {{"keepdims", 0}});
    scope.failures.emplace_back(node("Greater", {most, scalar(DType::I32, 0)}), check.getMessage());
  } else if (auto measure = dyn_cast<MeasureOp>(op)) {
    Id value = reshape(of(measure.getValue()), {1});
    scope.extents[measure.getSymbol()] = value;
  } else if (isa<IfOp>(op)) {
    writeBranch(op);
  } else if (isa<LoopOp>(op)) {
    writeLoop(op);
  } else if (!isa<ConstantOp>(op) && !scope.ids.contains(op->getResult(0))) {
    if (Id result = (*NodeWriters::all().find(op))(*this, op); !result.empty())
      bind(op->getResult(0), result);
  }
}

void GraphWriter::writeBranch(Operation *op) {
  auto branch = llvm::cast<IfOp>(op);
  auto inputs = llvm::map_to_vector(branch.getInputs(), [&](Value x) { return of(x); });
  std::array<Setting, 2> graphs = {
      Setting{"then_branch", writeSubgraph(branch.getIfTrue().front(), inputs)},
      Setting{"else_branch", writeSubgraph(branch.getIfFalse().front(), inputs)}};
  for (auto [result, id] :
       llvm::zip(op->getResults(),
                 nodeWithResults(op->getNumResults(), "If", {of(branch.getCondition())}, graphs)))
    bind(result, id);
}

void GraphWriter::writeLoop(Operation *op) {
  auto inputs = llvm::map_to_vector(op->getOperands(), [&](Value x) { return of(x); });
  std::vector<Id> operands = {""};
  EncodedGraph body;
  addInput(body, fresh("round"), DType::I64, {});
  for (auto [input, result] : llvm::zip(inputs, op->getResults())) {
    operands.push_back(std::exchange(input, fresh("carried")));
    addInput(body, input, dtypeOf(result), sizesOf(result));
  }
  Setting graph{"body", writeSubgraph(op->getRegion(0).front(), inputs, std::move(body))};
  for (auto [result, id] :
       llvm::zip(op->getResults().drop_front(),
                 nodeWithResults(op->getNumResults() - 1, "Loop", operands, graph)))
    bind(result, id);
  if (!op->getResult(0).use_empty())
    bind(op->getResult(0), scalar(DType::Bool, 0));
}

EncodedGraph GraphWriter::writeSubgraph(Block &body, ArrayRef<Id> arguments, EncodedGraph start) {
  Scope outer = std::exchange(scope, Scope{.graph = std::move(start),
                                           .ids = DenseMap<Value, Id>(),
                                           .extents = scope.extents,
                                           .factors = scope.factors});
  std::string outerLayer = layer;
  for (auto [argument, id] : llvm::zip(body.getArguments(), arguments))
    bind(argument, id);
  writeBody(body, llvm::map_to_vector(body.getTerminator()->getOperands(),
                                      [&](Value) { return fresh("result"); }));
  layer = outerLayer;
  return std::exchange(scope, std::move(outer)).graph;
}

/// ONNX has no op that fails a run. So the first result goes through a Gather for each check, whose
/// index is out of range if that fails, and whose name is the message.
void GraphWriter::writeBody(Block &body, ArrayRef<Id> outputs) {
  addName(scope.graph, fresh("graph"));
  for (Operation &op : body.without_terminator())
    write(&op);
  layer.clear();
  for (auto [value, output] : llvm::zip(body.getTerminator()->getOperands(), outputs)) {
    Id result = of(value);
    for (const auto &[failed, message] : std::exchange(scope.failures, {})) {
      std::array inputs = {node("Unsqueeze", {result, integers(0)}),
                           cast(failed, DType::Bool, DType::I64)};
      result = fresh(message);
      addNode(scope.graph, result, "Gather", inputs, result, {});
    }
    addNode(scope.graph, output, "Identity", result, output, {});
    addOutput(scope.graph, output, dtypeOf(value), sizesOf(value));
  }
}

EncodedGraph GraphWriter::writeMain(Block &graph, const EntrySignature &signature) {
  for (auto [argument, port] : llvm::zip(graph.getArguments(), signature.inputs)) {
    bind(argument, fresh(port.name));
    addInput(scope.graph, of(argument), port.dtype, sizesOf(argument));
  }
  auto outputs =
      llvm::map_to_vector(signature.outputs, [&](const Port &x) { return fresh(x.name); });
  readExtents(graph, signature.extents);
  writeBody(graph, outputs);
  return std::move(scope.graph);
}

} // namespace tcc::onnx
