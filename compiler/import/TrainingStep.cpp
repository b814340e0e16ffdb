#include "compiler/import/TrainingStep.h"

#include "compiler/import/compose/Math.h"
#include "dialect/Dialect.h"
#include "runtime/support/Text.h"
#include "tcc/model.h"

using namespace mlir;

namespace tcc {
namespace {

bool isParameter(WeightKind kind) {
  return kind == WeightKind::Parameter || kind == WeightKind::FrozenParameter;
}

} // namespace

TrainingStep::TrainingStep(GraphBuilder &g, bool isBatched)
    : g(g), block(*g.builder.getBlock()), isBatched(isBatched),
      settings(block.addArgument(g.tensorType(sizeof(tcc_training_settings) / 8, DType::I64),
                                 g.location)) {}

void TrainingStep::declare(ArrayRef<DeclaredWeight> weights) {
  llvm::StringMap<size_t> indexOfIdentity;
  for (const DeclaredWeight &weight : weights) {
    WeightKind kind = weight.kind;
    if (kind == WeightKind::Constant)
      continue;
    if (!isFloat(weight.dtype))
      kind = WeightKind::Buffer;
    auto [known, isNew] = indexOfIdentity.try_emplace(weight.identity, arguments.size());
    if (!isNew && !weight.identity.empty()) {
      signature.state[indexOfName[weight.name] = known->second].names.push_back(weight.name);
      continue;
    }
    require(!isParameter(kind) || weight.dtype != DType::F64,
            "the parameter " + quote(weight.name) +
                " is f64, but training is in f32; call model.float() before exporting");
    HostTensor initial = weight.load().contiguous();
    if (isParameter(kind) && initial.dtype != DType::F32) {
      std::vector<double> values = initial.toDoubles();
      initial = HostTensor::allocate(DType::F32, weight.shape);
      llvm::copy(values, initial.elements<float>());
    }
    indexOfName[weight.name] = arguments.size();
    arguments.push_back(block.addArgument(g.tensorType(weight.shape, initial.dtype), g.location));
    signature.state.push_back({{weight.name}, kind, initial});
  }
  nextValues.resize(arguments.size());
}

Value TrainingStep::parameter(const DeclaredWeight &weight) {
  auto found = indexOfName.find(weight.name);
  if (found == indexOfName.end() || !isParameter(signature.state[found->second].kind))
    return nullptr;
  return g.narrow(arguments[found->second], weight.dtype);
}

bool TrainingStep::noteChanged(StringRef name, Value changed) {
  auto found = indexOfName.find(name);
  if (found == indexOfName.end())
    return false;
  require(!isParameter(signature.state[found->second].kind),
          "the model changes its parameter " + quote(name) +
              " as it runs, so it cannot be trained");
  Value old = arguments[found->second];
  nextValues[found->second] = g.cast(g.reshape(changed, shapeOf(old)), dtypeOf(old));
  return true;
}

Value TrainingStep::setting(size_t byteOffset) {
  return g.reshape(g.slice(settings, 0, byteOffset / 8, 1), {});
}

Value TrainingStep::isTraining() {
  signature.hasTrainingMode = true;
  return g.cast(setting(offsetof(tcc_training_settings, training)), DType::Bool);
}

Value TrainingStep::nextRandomKey() {
  compose::Expr seed(g, setting(offsetof(tcc_training_settings, seed)));
  // Odd multipliers keep the keys of near seeds and of near calls apart.
  return (seed + seed / 0x1p32 * 0x85ebca6b + ++randomKeys * 0x9e3779b9).cast(DType::I32);
}

Value TrainingStep::realSamples(Extent extent) {
  if (!isBatched)
    return g.extent(extent);
  compose::Expr samples(g, setting(offsetof(tcc_training_settings, samples)));
  if (extent == *g.choice.batch)
    return samples;
  g.checkAtRunTime((samples < *g.choice.batch) & isTraining(),
                   "batch norm sees the batch merged with another dimension, so a training batch "
                   "cannot be short");
  return g.extent(extent);
}

StepSignature TrainingStep::finish(SmallVectorImpl<Value> &results) {
  for (auto [tensor, next] : llvm::zip(signature.state, nextValues))
    if ((tensor.changes = bool(next)))
      results.push_back(next);
  for (Operation &op : block) {
    auto name = op.getAttrOfType<StringAttr>("name");
    if (!name || !indexOfName.contains(name))
      continue;
    Value constant = op.getResult(0), argument = arguments[indexOfName[name]];
    constant.replaceAllUsesWith(argument);
    llvm::replace(results, constant, argument);
  }
  return std::move(signature);
}

} // namespace tcc
