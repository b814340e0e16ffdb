#pragma once

#include "compiler/evaluate/ExtentEvaluator.h"
#include "compiler/import/Import.h"
#include "compiler/import/Inputs.h"
#include "compiler/import/OutputLayers.h"
#include "compiler/import/Promotion.h"
#include "compiler/import/Weights.h"
#include "dialect/Builder.h"
#include "runtime/support/Error.h"

#include "llvm/ADT/StringMap.h"

namespace tcc {

/// Marks an argument or result whose first extent is the run-time batch.
inline constexpr llvm::StringLiteral batchedAttr = "tcc.batched";

/// On a saved function: the symbol of its batch, and its conditions as pairs of a margin and a
/// text.
inline constexpr llvm::StringLiteral batchAttr = "tcc.batch";
inline constexpr llvm::StringLiteral conditionsAttr = "tcc.conditions";

/// Throws `Error` unless `condition` holds. For what a file may get wrong.
void require(bool condition, const llvm::Twine &message);

/// A dimension that may count from the end. A scalar has the dimensions 0 and -1, as in PyTorch.
int64_t wrapDim(int64_t dim, int64_t rank);
/// Several dimensions, sorted. None may be repeated.
Shape wrapDims(Dims dims, int64_t rank);

/// Throws unless a tensor can have this shape.
void checkShape(const Sizes &shape);

class Subgraph;
class TrainingStep;

/// What all importers build a model with. An invalid op throws `Error`.
class GraphBuilder : public TensorBuilder {
public:
  GraphBuilder(mlir::OpBuilder &builder, const ImportOptions &options, ExtentChoice choice);

  /// Adds all the inputs, once. They have their own types, so `widen` them. Gives nothing if it has
  /// noted a problem with any.
  std::optional<llvm::SmallVector<Value>> addInputs(llvm::ArrayRef<DeclaredInput> declared,
                                                    const DeclaredExtents &extents = {});
  /// Whether any extent is a symbol in this import.
  bool hasOpenExtents() const { return isOpenModel; }
  /// Declares all the weights, used or not, once, and applies `--weights` to them.
  void declareWeights(std::vector<DeclaredWeight> declared);
  /// A declared weight in its own type. Tied weights give one value.
  Value weight(llvm::StringRef name);
  /// A constant that has no name in a checkpoint.
  Value literal(const HostTensor &tensor);
  /// Sets the results in their own types, unless `--output-layer` asks for others.
  void setOutputs(llvm::ArrayRef<Value> values, std::vector<std::string> names = {});
  /// Says that an output's first extent is known to be the run-time batch, as a saved module does.
  void markBatchedOutput(size_t index) { batchedOutputs.push_back(index); }

  /// Runs `body`, which builds one op of the model, located in `layer`. Returns the `Error` that it
  /// throws, for the importer to note.
  [[nodiscard]] std::optional<Refusal> attempt(llvm::StringRef layer,
                                               llvm::function_ref<void()> body);
  /// Takes the place of a tensor that a problem keeps from being built.
  Value standIn(const Sizes &shape, DType dtype, bool dependsOnData);

  /// Throws the problems so far unless every `--output-layer` is among `layers`, since only then is
  /// it known how much of the model is needed.
  void requireOutputLayers(llvm::ArrayRef<std::string> layers);
  /// Says that a call of `layer` has ended; its second call is known as "layer@1". If that is the
  /// last `--output-layer`, this sets the outputs and returns true: the importer is done.
  bool layerEnded(llvm::StringRef layer, llvm::function_ref<llvm::SmallVector<Value>()> results);

  /// Counts a use of an op for `tcc inspect`.
  void countOp(llvm::StringRef op) { ++summary.ops[op.str()]; }
  void warn(std::string message);
  /// Notes that the model changes a weight in place. Unless that is kept, the user is warned if the
  /// outputs depend on it, for PyTorch would give other results on a second call.
  void noteChangedWeight(llvm::StringRef name, Value changed);
  std::set<std::string> getChangedWeights() const;
  /// Whether `x` is a tensor that may be kept from call to call, with any rows that were put into
  /// it.
  bool mayBeState(Value x) const;

  /// `x` in its `computeType`.
  Value widen(Value x);
  /// A computed result in the type that the model gives it. Integers wrap. A pass may drop the
  /// rounding to a 16-bit float, unlike that of `cast`, where no op would see it.
  Value narrow(Value x, DType dtype);

  /// The elements of `x`, if they do not depend on the inputs.
  std::optional<HostTensor> tryEvaluate(Value x);
  /// The same, or an error saying that `what` ("the shape") must not depend on the inputs.
  HostTensor evaluate(Value x, llvm::StringRef what);
  /// The same for integers, which may also be computed from run-time extents.
  std::optional<Sizes> tryEvaluateExtents(Value x);
  Sizes evaluateExtents(Value x, llvm::StringRef what);
  /// `x`, or the same integers built straight from the extents if they depend on nothing else.
  Value simplifyExtents(Value x);
  /// As `check`, but if `failed` is a constant it throws now or does nothing, and if it depends
  /// only on extents it becomes a condition of the model.
  void checkAtRunTime(Value failed, llvm::StringRef message);

  /// One integer as an extent. If it depends on the data, a run fails unless it is from 0 to
  /// `bound`.
  Extent measure(Value count, Extent bound = maxElements, Extent typical = 256);
  /// The same for a list, of which only those that depend on the data become symbols.
  Sizes measureExtents(Value x);
  /// For a symbol that a saved module measures.
  void noteMeasured(const Symbol &symbol, Extent bound);
  bool dependsOnData(Extent x) const { return summary.extents.dependsOnData(x); }
  /// An i64 that differs for each use, round of a loop and call of the model.
  Value randomKey();
  /// Zero outside branches and loops, and otherwise larger for each that starts later.
  int64_t currentGraph() const { return facts.graph; }
  /// Whether the graph may get a backward pass, and so can have neither loops nor sizes from data.
  bool isForTraining() const { return step || options.train; }
  /// For training: builds a branch whose run-time checks count only when the scalar `condition`
  /// holds.
  void inBranch(Value condition, llvm::function_ref<void()> body);

  const ModelSummary &getSummary() const { return summary; }

  /// Throws the `problems`, if there are any.
  ImportedModel finish();

  const ImportOptions &options;
  const ExtentChoice choice;
  /// Null unless the import is of a training step.
  TrainingStep *step = nullptr;
  Problems problems;
  /// What the first layer to fail, or to leave an extent only one value, would rather have assumed.
  std::vector<Claim> wishes;
  /// Whether a number stands for the batch, although an extent was measured.
  bool needsOpenBatch = false;

protected:
  [[noreturn]] void fail(const std::string &message) override;

private:
  friend class Subgraph;

  /// What holds from here to the end of the innermost graph.
  struct Facts {
    std::vector<std::pair<Value, Extent>> measurements;
    /// Claims that ops check as the model runs.
    std::vector<Claim> checked;
    /// The rounds of the loops around.
    llvm::SmallVector<Value> rounds;
    int64_t graph = 0;
  };

  /// Builds a check in place of a condition that cannot be tested before the model runs.
  bool checkLater(const Condition &condition);
  void measureElements(Value x, Extent typical);
  void setResults(llvm::ArrayRef<Value> values);
  /// The first name that a weight was declared by.
  std::string firstNameOf(llvm::StringRef name) const;
  Value declareState(const DeclaredWeight &weight);
  void keepState();
  void warnOfState();
  void tryCompositeOps();
  /// Nothing unless `x` has exact formulas that are whole numbers.
  std::optional<Sizes> exactExtents(Value x);

  ImportedModel model;
  ModelSummary summary;
  /// Its arguments stand for what loops carry, while their bodies are built.
  mlir::Block parameters;
  std::unique_ptr<mlir::Block> block;
  /// Ops with effects that have been copied into a subgraph.
  llvm::DenseSet<mlir::Operation *> retired;
  Facts facts;
  std::map<Symbol, Extent> bounds;
  int64_t draws = 0, subgraphs = 0;
  llvm::SmallVector<Value> outputs;
  std::vector<size_t> batchedOutputs;
  Value branchCondition;
  OutputLayers outputLayers;
  llvm::StringMap<DeclaredWeight> weights;
  llvm::StringMap<Value> loadedWeights;
  llvm::DenseMap<Value, Value> widened;
  /// By the weights' identities.
  llvm::StringMap<std::string> firstNames;
  /// The new values, by the first names.
  std::map<std::string, Value> changedWeights;
  bool isOpenModel = false;
  Evaluator evaluator;
  ExtentEvaluator extentEvaluator{evaluator};
};

} // namespace tcc
