include "mlir/Pass/PassBase.td"

def UseIntegersPass : Pass<"tcc-use-integers", "::mlir::ModuleOp"> {
  let summary = "Multiply bytes where a model dequantizes both operands of a product";
  let description = [{
    The input must have one scale and zero point. The weights must have one scale for each output
    channel, and fit in i8 once their zero point is taken off. Any other product stays in float.
    This runs first, as folding would turn the weights into floats.
  }];
  let options = [Option<"exact", "exact", "bool", "false",
                        "Leave the scales and shifts between two products as they are">];
}

def NarrowWeightsPass : Pass<"tcc-narrow-weights", "::mlir::ModuleOp"> {
  let summary = "Pack the matrices of products and embeddings that are narrow, or are to be";
  let description = [{
    Equal matrices are packed once, whichever functions use them. One that is both an embedding and
    a product's weights is packed even in f32. This runs before constants are folded, which would
    widen them.
  }];
  let options = [
    Option<"type", "type", "::tcc::WeightType", "::tcc::WeightType::AsGiven", "What to round to",
           [{::llvm::cl::values(clEnumValN(::tcc::WeightType::AsGiven, "as-given", ""),
                                clEnumValN(::tcc::WeightType::F16, "f16", ""),
                                clEnumValN(::tcc::WeightType::BF16, "bf16", ""),
                                clEnumValN(::tcc::WeightType::Int8, "int8", ""),
                                clEnumValN(::tcc::WeightType::Int4, "int4", ""))}]>,
    Option<"bf16Dot", "bf16-dot", "bool", "false", "Whether the processor multiplies pairs of bf16">,
    ListOption<"keepFloat", "keep-float", "std::string", "Patterns of the layers to leave alone">];
}

def NarrowCachesPass : Pass<"tcc-narrow-caches", "::mlir::ModuleOp"> {
  let summary = "Keep in f16 the f32 state that attention reads its keys and values from";
}
