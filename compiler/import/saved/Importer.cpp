#include "compiler/import/Importers.h"
#include "compiler/import/saved/Copying.h"
#include "compiler/import/saved/Format.h"
#include "dialect/Attributes.h"
#include "dialect/ControlOps.h"
#include "dialect/ShapeOps.h"
#include "dialect/StateOps.h"
#include "extents/Text.h"
#include "runtime/support/Text.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/IR/Verifier.h"

using namespace mlir;

namespace tcc {
namespace {

func::FuncOp findMain(ModuleOp module) {
  auto main = module.lookupSymbol<func::FuncOp>(defaultEntry);
  require(main && main.getBody().hasOneBlock() && isa<func::ReturnOp>(main.front().back()),
          "the module needs a `func.func @main` of one block");
  return main;
}

Extent savedBatch(func::FuncOp main) {
  auto text = main->getAttrOfType<StringAttr>(batchAttr);
  Extent batch = text ? parseExtent(text) : Extent(Symbol{"batch"});
  require(batch.asSymbol(), "the module is damaged: its batch is no symbol");
  return batch;
}

SmallVector<DeclaredInput> declareInputs(func::FuncOp main) {
  SmallVector<DeclaredInput> inputs;
  for (auto [index, argument] : llvm::enumerate(main.getArguments())) {
    auto name = main.getArgAttrOfType<StringAttr>(index, portNameAttr);
    DeclaredInput input{name ? name.str() : "input" + std::to_string(index)};
    auto type = dyn_cast<RankedTensorType>(argument.getType());
    require(type && hasKnownSizes(type) && toDType(type.getElementType()),
            "input " + quote(input.name) + " is not a tensor of a known shape and type");
    input.dtype = toDType(type.getElementType());
    input.sizes = sizesOf(type);
    if (main.getArgAttr(index, batchedAttr) && type.getRank() > 0 && type.getDimSize(0) == 1)
      input.sizes->front() = savedBatch(main);
    inputs.push_back(std::move(input));
  }
  return inputs;
}

DeclaredExtents declareExtents(func::FuncOp main, ArrayRef<DeclaredInput> inputs) {
  DeclaredExtents extents{.isBinding = true,
                          .isSettled = llvm::any_of(main.getArguments(), isOpen)};
  auto isNotGiven = [&](const Symbol &symbol) {
    return llvm::none_of(inputs, [&](const DeclaredInput &input) {
      return llvm::any_of(*input.sizes, [&](Extent extent) {
        return extent.dependsOn([&](const Symbol &own) { return own == symbol; });
      });
    });
  };
  auto isForeign = [&, measured = findMeasured(main)](const Symbol &symbol) {
    return isNotGiven(symbol) == !llvm::is_contained(measured, symbol);
  };
  auto pairs = main->getAttrOfType<ArrayAttr>(conditionsAttr);
  for (Attribute entry : pairs ? pairs.getValue() : ArrayRef<Attribute>()) {
    auto pair = dyn_cast<ArrayAttr>(entry);
    require(pair && pair.size() == 2 && llvm::all_of(pair, llvm::IsaPred<StringAttr>),
            "the module is damaged: a condition is not a formula and a message");
    Extent margin = parseExtent(cast<StringAttr>(pair[0]));
    require(!margin.dependsOn(isNotGiven),
            "the module is damaged: a condition names no input's extent");
    extents.guards.push_back({{margin}, printable(cast<StringAttr>(pair[1]).str())});
  }
  main.walk([&](Operation *op) {
    auto checkSizes = [&](SizesAttr sizes) {
      for (Extent extent : toSizes(sizes))
        require(!extent.dependsOn(isForeign),
                "the extent " + formatExtent(extent) + " is none that the inputs settle");
    };
    op->getAttrDictionary().walk(checkSizes);
    for (Type type : op->getResultTypes())
      type.walk(checkSizes);
  });
  return extents;
}

SmallVector<Value> addInputs(func::FuncOp main, GraphBuilder &g) {
  SmallVector<DeclaredInput> declared = declareInputs(main);
  SmallVector<Value> values =
      g.addInputs(declared, declareExtents(main, declared)).value_or(SmallVector<Value>());
  for (auto [input, saved, value] : llvm::zip(declared, main.getArguments(), values))
    if (saved.getType() != value.getType())
      g.problems.note("input " + quote(input.name) + " was saved as " + sizesOf(saved).format() +
                      ":" + std::string(dtypeName(dtypeOf(saved))) +
                      ", which a module cannot change; compile the original model instead");
  return values;
}

StringAttr weightName(Operation &op) {
  auto constant = dyn_cast<ConstantOp>(op);
  return constant ? constant.getNameAttr() : nullptr;
}

void declareWeights(Block &body, GraphBuilder &g) {
  std::vector<DeclaredWeight> weights;
  llvm::StringMap<Attribute> valueOfName;
  for (Operation &op : body) {
    StringAttr name = weightName(op);
    if (!name)
      continue;
    auto [known, isNew] = valueOfName.try_emplace(name, op.getAttr("value"));
    require(known->second == op.getAttr("value"), "two weights are called " + quote(name.str()));
    Value value = op.getResult(0);
    if (!isNew)
      continue;
    weights.push_back({name.str(), dtypeOf(value), Shape(shapeOf(value)), [value] {
                         // The module's own resource goes when the module does.
                         HostTensor copy = HostTensor::allocate(dtypeOf(value), shapeOf(value));
                         getConstant(value)->copyTo(copy);
                         return copy;
                       }});
    // A module keeps no record of which weights are parameters.
    weights.back().kind =
        name.strref().contains("running_") ? WeightKind::Buffer : WeightKind::Parameter;
  }
  g.declareWeights(std::move(weights));
}

void checkOp(Operation *op, GraphBuilder &g) {
  if (isa<YieldOp>(op) && holdsGraphs(op->getParentOp()))
    return;
  StringRef name = op->getName().getStringRef();
  g.countOp(name);
  if (!isa<ShapeRule, ConstantOp, CheckOp, IfOp, LoopOp, MeasureOp, SeedOp, StateOp, KeepOp>(op))
    return g.problems.noteUnsupported(name, getLayerName(op->getLoc()));
  if (isa<StateOp, KeepOp, SeedOp>(op) && holdsGraphs(op->getParentOp()))
    g.problems.note(quote(name) + " cannot lie inside a branch or loop");
  if (weightName(*op) && holdsGraphs(op->getParentOp()))
    g.problems.note("the weight " + quote(weightName(*op).str()) +
                    " lies inside a branch or loop; make it an input of that op");
  for (Region &region : op->getRegions())
    for (Operation &inner : region.getOps())
      checkOp(&inner, g);
}

} // namespace

void importDialect(const InputFile &file, GraphBuilder &g) {
  OwningOpRef<ModuleOp> module = readModule(file.loadAll().view(), g.builder.getContext());
  func::FuncOp main = findMain(*module);
  Block &body = main.front();
  llvm::StringMap<Operation *> lastOpOfLayer;
  for (Operation &op : body.without_terminator()) {
    if (op.getNumResults() == 1)
      lastOpOfLayer[getLayerName(op.getLoc())] = &op;
    checkOp(&op, g);
  }
  declareWeights(body, g);
  SmallVector<Value> inputs = addInputs(main, g);
  g.requireOutputLayers(llvm::to_vector_of<std::string>(lastOpOfLayer.keys()));
  g.problems.reject();
  IRMapping copies;
  copies.map(body.getArguments(), inputs);
  for (Operation &op : body.without_terminator()) {
    StringAttr name = weightName(op);
    if (name && (g.step || !g.options.weights.empty()))
      copies.map(op.getResult(0), g.weight(name));
    else
      copyOp(g, op, copies);
    std::string layer = getLayerName(op.getLoc());
    auto result = [&] { return SmallVector<Value>{copies.lookup(op.getResult(0))}; };
    if (op.getNumResults() == 1 && lastOpOfLayer[layer] == &op && g.layerEnded(layer, result))
      break;
  }
  g.setOutputs(llvm::map_to_vector(body.getTerminator()->getOperands(),
                                   [&](Value result) { return copies.lookupOrNull(result); }));
  for (auto [index, port] : llvm::enumerate(g.getSummary().outputs))
    if (port.batched && (!g.options.outputLayers.empty() || main.getResultAttr(index, batchedAttr)))
      g.markBatchedOutput(index);
}

} // namespace tcc
