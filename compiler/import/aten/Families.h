#pragma once

#include "compiler/import/aten/Table.h"

namespace tcc::aten {

void addActivationOps(Table &table);
void addArithmeticOps(Table &table);
void addComplexOps(Table &table);
void addConversionOps(Table &table);
void addConvolutionOps(Table &table);
void addCreationOps(Table &table);
void addDetectionOps(Table &table);
void addFakeQuantizationOps(Table &table);
void addFourierOps(Table &table);
void addFunctionOps(Table &table);
void addIndexingOps(Table &table);
void addLinearOps(Table &table);
void addLossOps(Table &table);
void addNormOps(Table &table);
void addPoolOps(Table &table);
void addQueryOps(Table &table);
void addRandomOps(Table &table);
void addRearrangingOps(Table &table);
void addReductionOps(Table &table);
void addResizeOps(Table &table);
void addSequenceOps(Table &table);
void addSortingOps(Table &table);
void addViewOps(Table &table);

/// The dimensions from outermost to innermost: 0, 2, 3, 1.
Shape channelsLastOrder(int64_t rank);

/// Whether the strides suggest channels-last, which PyTorch's ops on images then keep.
bool looksChannelsLast(const Tensor &x);
bool isContiguous(const Tensor &x, MemoryFormat format);

/// The view that `torch.atleast_1d` and its like give.
Tensor withRankAtLeast(const Tensor &x, int64_t rank);

/// Ends a message about something that a model does only in training mode.
inline constexpr const char *callEvalAdvice =
    "; call model.eval() before exporting it for inference, or pass --eval";

/// The type of a function's result on `dtype`: f32 for integers and bools.
inline DType floatType(DType dtype) { return isFloat(dtype) ? dtype : DType::F32; }

/// A bound of a clamp, as `Call::operand` gives it; but a number beyond the type does not wrap.
Expr boundOf(const Call &c, llvm::StringRef name, DType dtype);

/// Applies `build` to `x` with a batch dimension, which PyTorch lets an image go without.
Value withBatch(GraphBuilder &g, Value x, int64_t spatialRank,
                llvm::function_ref<Value(Value)> build);

} // namespace tcc::aten
