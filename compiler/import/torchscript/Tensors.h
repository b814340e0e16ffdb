#pragma once

#include "compiler/import/aten/Signature.h"
#include "compiler/import/torchscript/Value.h"
#include "runtime/io/TensorEntry.h"

namespace tcc::torchscript {

struct TensorCell {
  /// Empty for a saved tensor until an op needs it.
  std::optional<aten::Tensor> tensor;
  std::optional<TensorEntry> saved;
  /// Its name in the state dict, if it has one.
  std::string name;
  /// For a complex tensor, whose real part is `tensor`.
  std::optional<aten::Tensor> imaginary;
};

/// Owns the interpreter's tensors, and carries values to and from the ATen table.
class Tensors {
public:
  Tensors(GraphBuilder &g, Heap &heap) : g(g), heap(heap) {}

  Value wrap(aten::Tensor tensor);
  Value wrap(TensorEntry saved);
  /// A tensor whose cell the caller fills before any op sees it.
  Value wrapLater();
  const aten::Tensor &unwrap(Value tensor);

  /// Takes the guess for an unknown value, and then sets `usesGuess`. Throws if there is none.
  aten::Arguments toArguments(const Arguments &arguments, bool &usesGuess);
  Value fromObject(const aten::Object &object);

  /// A guess at a value that is much like `model`, for an `Unknown`. Null if that is no tensor.
  TensorCell *guessFrom(Value model);
  /// Whether `value` is known to depend on the inputs, if it is one that steers the code.
  bool steersByData(Value value);

  /// A tensor without dimensions that holds `number`, in the widest type of its kind.
  aten::Tensor fromNumber(Value number);
  /// Whether `value` is a Python number that is known only at run time.
  bool isRunTimeNumber(Value value);
  /// The number in a tensor of one element; for one that depends on the inputs, a run-time number.
  Value item(Value tensor);
  /// The elements of a constant tensor as nested lists.
  Value toList(Value tensor);

  /// The tensors in `value`, in order. A number becomes one too, and None is left out.
  llvm::SmallVector<mlir::Value> flatten(Value value);

  /// Tells the graph builder which weights were changed in place.
  void noteChangedWeights() const;

  GraphBuilder &g;
  Heap &heap;

private:
  aten::Object toObject(Value value, bool &usesGuess, int64_t depth = 0);
  void flattenInto(Value value, llvm::SmallVectorImpl<mlir::Value> &tensors, int64_t depth);

  std::deque<TensorCell> cells;
};

} // namespace tcc::torchscript
