// The constant tables that describe a compiled model to the core. compiler/backend/Tables.cpp
// writes them field by field, so every field has eight bytes.
#pragma once

#include "tcc/model.h"

typedef void (*TccKernel)(void *const *arguments, int64_t task, void *scratch);

/// The memory that an argument lies in. The inputs, then the outputs, follow `TccBaseFirstPort`.
enum { TccBaseWeights, TccBaseWorkspace, TccBaseExtents, TccBaseFirstPort };

typedef struct TccArgument {
  int64_t base;
  int64_t byteOffset;
} TccArgument;

typedef enum TccStepKind {
  /// Runs the tasks of a kernel.
  TccStepLaunch,
  /// Stops the run with `failure` unless the byte at its one argument is zero.
  TccStepCheck,
  /// Goes on at the step `target` if that byte is zero.
  TccStepBranch,
  /// Goes on at `target` in any case.
  TccStepJump,
} TccStepKind;

typedef struct TccStep {
  int64_t kind;
  TccKernel kernel;
  int64_t tasks;
  /// The arguments that it reads come first, and then those that it writes.
  int64_t argumentCount;
  int64_t readCount;
  const TccArgument *arguments;
  const char *failure;
  /// Index into `tcc_model_info::layers`.
  int64_t layer;
  /// In a backward pass: the earlier steps of the plan whose results this one reads.
  int64_t needCount;
  const int64_t *needs;
  int64_t target;
} TccStep;

typedef struct TccPlan {
  int64_t batch;
  int64_t stepCount;
  const TccStep *steps;
} TccPlan;

enum { TccEax, TccEbx, TccEcx, TccEdx };

/// An instruction set extension that the kernels may use, as CPUID reports it.
typedef struct TccCpuFeature {
  int64_t leaf;
  int64_t subleaf;
  int64_t reg;
  int64_t bit;
  /// The bits of XCR0 that say that the system saves the extension's registers.
  int64_t savedState;
  const char *failure;
} TccCpuFeature;

/// What a model knows of its separate weights; see WeightsFile.h.
typedef struct TccWeightsFile {
  uint64_t bytes;
  uint64_t checksum;
  const char *name;
  /// The messages that refuse a file.
  const char *missing;
  const char *wrong;
  const char *otherVersion;
  const char *damaged;
} TccWeightsFile;

typedef enum TccOperation {
  /// `lhs` itself.
  TccConstant,
  TccAdd,
  TccMultiply,
  /// Rounds down, and takes a divisor below one as one.
  TccQuotient,
  TccMinimum,
  TccMaximum,
  /// Refuses the extents with `failure` unless the first operand is at most the second.
  TccRequireAtMost,
} TccOperation;

/// Computes a value from two earlier ones, which it names by their indices.
typedef struct TccInstruction {
  int64_t operation;
  int64_t lhs;
  int64_t rhs;
  const char *failure;
} TccInstruction;

/// The indices of values.
typedef struct TccPortSizes {
  int64_t bytes;
  const int64_t *shape;
} TccPortSizes;

/// All that follows from a call's extents is a list of values: the extents themselves, and then one
/// for each instruction. Unless the extent is a run-time batch, the `tasks` of each step and the
/// `byteOffset` of each argument are indices of values too.
typedef struct TccExtents {
  tcc_extents_info info;
  int64_t instructionCount;
  const TccInstruction *instructions;
  const int64_t *typical;
  /// The inputs, then the outputs.
  const TccPortSizes *ports;
  /// The indices of values.
  int64_t workspaceBytes;
  int64_t scratchBytes;
  /// No step has more, whatever the extents.
  int64_t mostTasks;
} TccExtents;

/// A model has one for each kind of processor that it was compiled for.
typedef struct TccProgram {
  tcc_model_info info;
  const void *weights;
  /// The largest of any plan, at the typical extents; both are multiples of 64.
  int64_t workspaceBytes;
  int64_t scratchBytes;
  /// Largest batch first, ending with a batch of one.
  int64_t planCount;
  const TccPlan *plans;
  int64_t featureCount;
  const TccCpuFeature *features;
  /// Null if the weights are embedded.
  const TccWeightsFile *weightsFile;
  /// Null if nothing depends on run-time extents.
  const TccExtents *extents;
} TccProgram;

typedef struct TccTraining {
  tcc_training_info info;
  /// Its inputs stand for the arrays, and its one plan is forward and then backward.
  TccProgram program;
  int64_t forwardSteps;
  /// For each array: where its initial value lies among the weights, or -1.
  const int64_t *initialOffsets;
} TccTraining;
