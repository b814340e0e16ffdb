include "dialect/Base.td"

def Tcc_BatchNormOp : Tcc_TensorOp<"batch_norm", [
    Tcc_Composite, Tcc_Gradient, Tcc_ParallelUnaligned]> {
  let summary = "Normalizes dimension 1 by given statistics, then scales and shifts it";
  let description = [{
    ```mlir
    %y = tcc.batch_norm %x, %mean, %variance, %weight, %bias eps 1.0e-5
        : (tensor<1x8x4x4xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>, tensor<8xf32>)
        -> tensor<1x8x4x4xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_FloatTensor:$mean, Tcc_FloatTensor:$variance,
                       Tcc_FloatTensor:$weight, Tcc_FloatTensor:$bias, Tcc_RealAttr:$eps);
  let assemblyFormat = "$input `,` $mean `,` $variance `,` $weight `,` $bias `eps` $eps" # types;
}

def Tcc_NormalizeOp : Tcc_TensorOp<"normalize", [Tcc_Composite, Tcc_Gradient, Tcc_Parallel]> {
  let summary = "Gives zero mean and unit variance over `dims`";
  let description = [{
    The heart of layer, group and instance norm, and of batch norm in training.

    ```mlir
    %y = tcc.normalize %x dims [1] eps 1.0e-5 : (tensor<4x64xf32>) -> tensor<4x64xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$input, DenseI64ArrayAttr:$dims, Tcc_RealAttr:$eps);
  let assemblyFormat = "$input `dims` $dims `eps` $eps" # types;
}

def Tcc_SoftmaxOp : Tcc_TensorOp<"softmax", [Tcc_Composite, Tcc_Gradient, Tcc_Parallel]> {
  let summary = "Exponentials that sum to one along `dim`";
  let description = [{
    A row that is all minus infinity gives NaN, or zeros with `safe`.

    ```mlir
    %y = tcc.softmax %x dim 1 : (tensor<4x10xf32>) -> tensor<4x10xf32>
    ```
  }];
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_IntAttr:$dim, UnitAttr:$safe);
  let assemblyFormat = "$input `dim` $dim (`safe` $safe^)?" # types;
}

def Tcc_LogSoftmaxOp : Tcc_TensorOp<"log_softmax", [Tcc_Composite, Tcc_Gradient, Tcc_Parallel]> {
  let summary = "The logarithm of `softmax`, without its overflow";
  let arguments = (ins Tcc_FloatTensor:$input, Tcc_IntAttr:$dim);
  let assemblyFormat = "$input `dim` $dim" # types;
}
