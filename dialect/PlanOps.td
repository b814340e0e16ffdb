include "dialect/Attributes.td"
include "mlir/IR/SymbolInterfaces.td"

// What a model is once its graph is lowered: kernels, and plans that launch them on flat buffers.
// From here on, a memref type has the typical extents, and attributes state the true ones.

def Tcc_Buffer : ConfinedType<AnyStaticShapeMemRef, [HasAnyRankOfPred<[1]>], "flat buffer",
                              "::mlir::MemRefType">;

/// Its body's arguments are the buffers that it reads, and then those that it writes.
class Tcc_ProcedureOp<string mnemonic, dag attributes>
    : Tcc_Op<mnemonic, [IsolatedFromAbove, NoTerminator, SingleBlock, Symbol]> {
  let arguments = !con((ins SymbolNameAttr:$sym_name, Tcc_IntAttr:$read_count), attributes);
  let regions = (region SizedRegion<1>:$region);
  let hasCustomAssemblyFormat = 1;
  let hasRegionVerifier = 1;
  let extraClassDeclaration = [{
    auto getReads() { return getBody()->getArguments().take_front(getReadCount()); }
    auto getWrites() { return getBody()->getArguments().drop_front(getReadCount()); }
  }];
}

def Tcc_KernelOp : Tcc_ProcedureOp<"kernel", (ins OptionalAttr<Tcc_ExtentAttr>:$tasks,
                                                  OptionalAttr<Tcc_ExtentAttr>:$scratch)> {
  let summary = "Code that reads some buffers and writes others, and allocates nothing";
  let description = [{
    At first the body is the whole computation. Once the kernel has `tasks`, the body is one of that
    many, which may run in any order and at once. Each has `scratch` bytes of its own.

    ```mlir
    tcc.kernel @negate reads(%x: memref<8xf32>) writes(%y: memref<8xf32>) { ... }
    ```
  }];
}

def Tcc_PlanOp : Tcc_ProcedureOp<"plan", (ins OptionalAttr<Tcc_IntAttr>:$workspace,
                                              OptionalAttr<DenseI64ArrayAttr>:$arrays,
                                              OptionalAttr<Tcc_ExtentsAttr>:$symbols)> {
  let summary = "The steps of one entry point, which run one after another";
  let description = [{
    It reads the model's inputs and writes its outputs. Once memory is planned, its buffers lie in a
    workspace of `workspace` bytes. A training step has `arrays`: for each argument, its index among
    the step's arrays. A plan with run-time extents lists their `symbols`.
  }];
}

def Tcc_BufferOp : Tcc_Op<"buffer"> {
  let summary = "Memory for an intermediate result, `offset` bytes into the workspace";
  let description = [{
    `count` is its true length, if that depends on run-time extents. In a plan that has any, the
    offset is the typical one, and the buffer must start after those that are `below` it. Buffers
    are numbered in the order in which they stand.
  }];
  let arguments = (ins OptionalAttr<Tcc_IntAttr>:$offset, OptionalAttr<Tcc_ExtentAttr>:$count,
                       OptionalAttr<DenseI64ArrayAttr>:$below);
  let results = (outs Res<Tcc_Buffer, "", [MemAlloc]>:$result);
  let assemblyFormat = "(`at` $offset^)? attr-dict `:` type($result)";
  let hasVerifier = 1;
}

def Tcc_WeightsOp : Tcc_Op<"weights", [Pure]> {
  let summary = "A constant as a flat buffer";
  let arguments = (ins ElementsAttr:$value);
  let results = (outs Tcc_Buffer:$result);
  let assemblyFormat = "attr-dict $value `as` type($result)";
}

def Tcc_StateBufferOp : Tcc_Op<"state_buffer", [Pure]> {
  let summary = "The memory of a kept tensor, which starts as `value` if any plan gives one";
  let arguments = (ins StrAttr:$variable, OptionalAttr<ElementsAttr>:$value);
  let results = (outs Tcc_Buffer:$result);
  let assemblyFormat = "$variable attr-dict `:` type($result)";
}

def Tcc_SeedBufferOp : Tcc_Op<"seed_buffer", [Pure]> {
  let summary = "The memory that holds the value of `tcc.seed`";
  let results = (outs Tcc_Buffer:$result);
  let assemblyFormat = "attr-dict `:` type($result)";
}

def Tcc_LaunchOp : Tcc_Op<"launch", [AttrSizedOperandSegments,
                                     DeclareOpInterfaceMethods<SymbolUserOpInterface>]> {
  let summary = "The step that runs a kernel on buffers, each from an element offset";
  let description = [{
    `layer` starts a line of the profile. A launch without one adds to the last. A launch that `joins`
    the one before it belongs to that one's wave, whose tasks may all run at once.
  }];
  let arguments = (ins FlatSymbolRefAttr:$kernel, Arg<Variadic<Tcc_Buffer>, "", [MemRead]>:$reads,
                       Arg<Variadic<Tcc_Buffer>, "", [MemWrite]>:$writes,
                       Tcc_ExtentsAttr:$offsets, OptionalAttr<Tcc_LayerAttr>:$layer,
                       UnitAttr:$joins);
  let assemblyFormat = [{
    $kernel (`reads` `(` $reads^ `:` type($reads) `)`)? `writes` `(` $writes `:` type($writes) `)`
    `at` custom<Sizes>($offsets) attr-dict
  }];
  let hasVerifier = 1;
}

def Tcc_StopIfOp : Tcc_Op<"stop_if", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The step that fails the run unless the byte at `offset` is zero";
  let arguments = (ins Tcc_Buffer:$buffer, Tcc_ExtentAttr:$offset, StrAttr:$message);
  let assemblyFormat = [{
    $buffer `at` custom<OneExtent>($offset) `,` $message attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

def Tcc_BranchOp : Tcc_Op<"branch", [NoRegionArguments, NoTerminator, RecursiveMemoryEffects,
                                     SingleBlock]> {
  let summary = "The step that runs its first steps if the byte at `offset` is set, or its others";
  let arguments = (ins Tcc_Buffer:$buffer, Tcc_ExtentAttr:$offset);
  let regions = (region SizedRegion<1>:$if_true, SizedRegion<1>:$if_false);
  let assemblyFormat = [{
    $buffer `at` custom<OneExtent>($offset) attr-dict `:` type($buffer) $if_true `else` $if_false
  }];
  let hasVerifier = 1;
}

def Tcc_RepeatOp : Tcc_Op<"repeat", [NoRegionArguments, NoTerminator, MemoryEffects<[MemRead, MemWrite]>, SingleBlock]> {
  let summary = "The step that runs its steps for as long as the byte at `offset` is set";
  let arguments = (ins Tcc_Buffer:$buffer, Tcc_ExtentAttr:$offset, UnitAttr:$counted);
  let regions = (region SizedRegion<1>:$region);
  let assemblyFormat = [{
    $buffer `at` custom<OneExtent>($offset) (`counted` $counted^)? attr-dict `:` type($buffer) $region
  }];
  let hasVerifier = 1;
}

def Tcc_ResizeOp : Tcc_Op<"resize", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "The step that sets a symbol to the integer at `offset`, and makes room for what follows";
  let arguments = (ins Tcc_Buffer:$buffer, Tcc_ExtentAttr:$offset, Tcc_ExtentAttr:$symbol);
  let assemblyFormat = [{
    $buffer `at` custom<OneExtent>($offset) `as` custom<OneExtent>($symbol) attr-dict `:` type($buffer)
  }];
  let hasVerifier = 1;
}

// A training step has these two as a graph, and keeps them as a plan.

def Tcc_EndForwardOp : Tcc_Op<"end_forward", [MemoryEffects<[MemRead, MemWrite]>]> {
  let summary = "Where a training step pauses, with its first `outputs` results written";
  let description = [{
    What follows is the backward pass. It may run several times, and only in part, so it overwrites
    nothing that it reads from before, and reads none of its own results.
  }];
  let arguments = (ins Tcc_IntAttr:$outputs);
  let assemblyFormat = "$outputs attr-dict";
}

def Tcc_InitialValueOp : Tcc_Op<"initial_value", [MemoryEffects<[MemWrite]>]> {
  let summary = "Keeps among the weights the value that an array of a training step starts with";
  let arguments = (ins Tcc_IntAttr:$array, ElementsAttr:$value);
  let assemblyFormat = "$array attr-dict `,` $value";
}
