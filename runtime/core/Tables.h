// The constant tables that describe a compiled model to the core. compiler/backend/Tables.cpp
// writes them field by field, so every field is a pointer or has 64 bits.
#pragma once

#include "tcc/model.h"

typedef void (*TccKernel)(void *const *arguments, int64_t task, void *scratch);

enum {
  /// Of the launches that run side by side, as one wave.
  TccMostJobs = 4,
  /// What threads write lies two cache lines apart, because processors fetch them in pairs.
  TccApart = 128
};

/// The memory that an argument lies in. The inputs, then the outputs, follow `TccBaseFirstPort`.
enum {
  TccBaseWeights,
  TccBaseWorkspace,
  TccBaseExtents,
  TccBaseState,
  TccBaseSeed,
  TccBaseFirstPort
};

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
  /// Counts a round of a loop, and stops the run with `failure` if that is one too many.
  TccStepCount,
  /// Sets the value `target` to the int64_t at its argument, or stops with `failure`.
  TccStepMeasure,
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
  /// Whether it is a launch that may run beside the one before it, and the rest of that one's wave.
  int64_t joins;
} TccStep;

typedef struct TccPlan {
  int64_t batch;
  int64_t stepCount;
  const TccStep *steps;
  /// With run-time extents: the index of a value that must not be zero, or 0 if any call will do.
  int64_t condition;
} TccPlan;

enum { TccEax, TccEbx, TccEcx, TccEdx };

/// An instruction set extension that the kernels may use, as CPUID or Arm's `getauxval` reports it.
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
  /// Whether the caller gives a `tcc_result`.
  int64_t isHeld;
} TccPortSizes;

/// An extent that the instance keeps in its state, such as how much of a cache is filled.
typedef struct TccLength {
  const char *name;
  int64_t byteOffset;
  /// The index of the value that it has after the call.
  int64_t next;
} TccLength;

/// All that follows from a call's extents is a list of values: the extents themselves, the lengths,
/// those that steps measure, and then one for each instruction. Unless the extent is a run-time
/// batch, the `tasks` of each step and the `byteOffset` of each argument are indices of values too.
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
  int64_t lengthCount;
  const TccLength *lengths;
  int64_t measuredCount;
  /// The largest value of each.
  const int64_t *measuredLimits;
} TccExtents;

/// A part of the state that starts as some of the weights. The rest starts as zeros.
typedef struct TccInitialState {
  int64_t byteOffset;
  int64_t weightsOffset;
  int64_t bytes;
} TccInitialState;

typedef struct TccState {
  int64_t bytes;
  int64_t initialCount;
  const TccInitialState *initial;
} TccState;

/// A model has one for each entry point, and such a row of them for each kind of processor.
typedef struct TccProgram {
  tcc_model_info info;
  const void *weights;
  /// The largest of any plan, at the typical extents; both are multiples of 64.
  int64_t workspaceBytes;
  int64_t scratchBytes;
  /// A call takes the first that suits it. The last has a batch of one, and no condition.
  int64_t planCount;
  const TccPlan *plans;
  int64_t featureCount;
  const TccCpuFeature *features;
  /// Null if the weights are embedded.
  const TccWeightsFile *weightsFile;
  /// Null if nothing depends on run-time extents.
  const TccExtents *extents;
  /// Null if the model keeps none.
  const TccState *state;
  /// See `tcc_state_descriptor`.
  int64_t capacity;
  const char *entryName;
  /// How many of its row come before it, and after it.
  int64_t entry;
  int64_t laterEntries;
} TccProgram;

static inline int64_t tccEntryCount(const TccProgram *program) {
  return program->entry + 1 + program->laterEntries;
}

enum { TccMostEntries = 64 };

/// The functions of an entry point's descriptors.
typedef struct TccEntryFunctions {
  tcc_status (*run)(tcc_instance *, int64_t, const void *const *, void *const *);
  tcc_status (*runAt)(tcc_instance *, const int64_t *, const void *const *, void *const *);
  tcc_status (*shapesAt)(tcc_instance *, const int64_t *, int64_t *const *, int64_t *const *);
  size_t (*workspaceBytesAt)(int32_t, const int64_t *);
  const tcc_layer_counters *(*profile)(const tcc_instance *);
} TccEntryFunctions;

typedef struct TccTraining {
  tcc_training_info info;
  /// Its inputs stand for the arrays, and its one plan is forward and then backward.
  TccProgram program;
  int64_t forwardSteps;
  /// For each array: where its initial value lies among the weights, or -1.
  const int64_t *initialOffsets;
} TccTraining;
