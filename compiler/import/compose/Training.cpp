#include "compiler/import/compose/Training.h"

#include "compiler/import/TrainingStep.h"
#include "compiler/import/compose/Statistics.h"
#include "dialect/Dialect.h"
#include "dialect/ElementwiseOps.h"

using mlir::Value;

namespace tcc::compose {

void requireTraining(GraphBuilder &g, llvm::StringRef what) {
  if (!g.options.leavesTrainingMode())
    throw DefiniteError(what.str() + " is random in training mode; call model.eval() before "
                                     "exporting it for inference, or compile with --eval or "
                                     "--train");
}

Expr detach(Expr x) { return x.builder().step && isFloat(x.dtype()) ? x.apply<DetachOp>() : x; }

Expr withDerivatives(Expr value, llvm::ArrayRef<std::pair<Expr, Expr>> inputsAndDerivatives) {
  if (!value.builder().step)
    return value;
  value = detach(value);
  for (auto [input, derivative] : inputsAndDerivatives)
    value = value + (input - detach(input)) * detach(derivative);
  return value;
}

Expr changedUnseen(Expr old, Expr update) {
  if (!old.builder().step || !isFloat(old.dtype()))
    return update;
  // NaN where `old` is not finite.
  Expr zero = old - detach(old);
  return detach(update) + zero.equals(zero).select(zero, 0);
}

Expr dropout(Expr x, Expr::Operand p, int64_t dims) {
  GraphBuilder &g = x.builder();
  require(p.number >= 0 && p.number <= 1, "the probability of dropout must be between 0 and 1");
  if (!p.value && p.number == 0)
    return x;
  requireTraining(g, "dropout");
  if (!g.step)
    return x;
  // Vectors will run along an image's channels, or else along the last dimension.
  int64_t rank = rankOf(x), across = rank == 4 ? 1 : rank - 1;
  Value row = g.fullInt({}, DType::I64, 0), column = row;
  for (int64_t dim = 0; dim < rank; ++dim) {
    Value stride = g.extent(sizesOf(x).dropFront(dim + 1).count());
    Value &part = dim == across ? column : row;
    if (dims < 0 || dim < dims)
      part = g.add(part, g.mul(g.iota(extentOf(x, dim), dim, rank), stride));
  }
  Value rate = Expr(g, g.step->isTraining()).select(x.like(p), 0);
  return {g, g.create<DropoutOp>(x, rate, g.cast(row, DType::I32), g.cast(column, DType::I32),
                                 g.step->nextRandomKey())};
}

BatchStatistics batchStatistics(Expr x, Value runningMean, Value runningVariance) {
  GraphBuilder &g = x.builder();
  Sizes shape = sizesOf(x);
  int64_t rank = shape.size();
  Expr samples(g, g.step->realSamples(shape[0]));
  Expr count = (samples * g.extent(shape.dropFront(2).count())).cast(x.dtype());
  Expr isReal = samples > g.iota(shape[0], 0, rank);
  auto average = [&](Expr terms) {
    Value ofSamples = g.reduce(Reduction::Sum, terms, dimsFrom(2, rank));
    return Expr(g, g.reduce(Reduction::Sum, isReal.select(ofSamples, 0), 0)) / count;
  };
  Expr mean = average(x), centred = x - detach(mean);
  Expr usesBatch(g, runningMean ? g.step->isTraining() : g.full({}, DType::Bool, 1));
  g.checkAtRunTime(usesBatch & (count < 2),
                   "batch norm needs more than one value per channel in training, but the batch "
                   "has a single sample");
  auto byMode = [&](Expr seen, Value running) -> Value {
    Value vector = g.reshape(seen, shape[1]);
    return running ? Value(usesBatch.select(vector, running)) : vector;
  };
  return {byMode(mean, runningMean), byMode(average(centred * centred), runningVariance), count};
}

Expr updatedInTraining(Expr running, Expr seen, double momentum) {
  Expr isTraining(running.builder(), running.builder().step->isTraining());
  return isTraining.select(detach(seen) * momentum + running * (1 - momentum), running);
}

} // namespace tcc::compose
