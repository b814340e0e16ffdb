#include "runtime/core/Extents.h"

#include <stdio.h>

static const char overflow[] = "that is too large: a size overflows";

static const char *execute(const TccInstruction *instruction, const int64_t *values,
                           int64_t *result) {
  *result = instruction->lhs;
  if (instruction->operation == TccConstant)
    return NULL;
  int64_t a = values[instruction->lhs], b = values[instruction->rhs];
  switch (instruction->operation) {
  case TccAdd:
    return __builtin_add_overflow(a, b, result) ? overflow : NULL;
  case TccMultiply:
    return __builtin_mul_overflow(a, b, result) ? overflow : NULL;
  case TccQuotient:
    *result = b <= 1 ? a : a / b - (a % b < 0);
    return NULL;
  case TccMinimum:
    *result = a < b ? a : b;
    return NULL;
  case TccMaximum:
    *result = a < b ? b : a;
    return NULL;
  default:
    return a <= b ? NULL : instruction->failure;
  }
}

const char *tccEvaluateExtents(const TccExtents *table, const int64_t *extents, const char *state,
                               int64_t *values) {
  int64_t *results = values;
  for (int64_t i = 0; i < table->info.extent_count; ++i)
    *results++ = extents[i];
  for (int64_t i = 0; i < table->lengthCount; ++i)
    *results++ = state ? *(const int64_t *)(state + table->lengths[i].byteOffset) : 0;
  for (int64_t i = 0; i < table->measuredCount; ++i)
    *results++ = 0;
  return tccUpdateValues(table, values);
}

const char *tccUpdateValues(const TccExtents *table, int64_t *values) {
  int64_t *results = values + tccFirstMeasured(table) + table->measuredCount;
  const char *problem = NULL;
  for (int64_t i = 0; i < table->instructionCount && !problem; ++i)
    problem = execute(&table->instructions[i], values, &results[i]);
  return problem;
}

void tccAdvanceLengths(const TccExtents *table, const int64_t *values, char *state) {
  for (int64_t i = 0; i < table->lengthCount; ++i)
    *(int64_t *)(state + table->lengths[i].byteOffset) = values[table->lengths[i].next];
}

void tccWriteRefusal(const TccExtents *table, const int64_t *values, const char *problem,
                     char text[TccRefusalBytes]) {
  // Half of the room is kept for the problem.
  int length = 0;
  int64_t given = table->info.extent_count;
  for (int64_t i = 0; i < given + table->lengthCount && length < TccRefusalBytes / 2; ++i)
    length += snprintf(text + length, TccRefusalBytes - length, "%s%.100s = %lld",
                       i ? ", " : "the call has ",
                       i < given ? table->info.extents[i].name : table->lengths[i - given].name,
                       (long long)values[i]);
  snprintf(text + length, TccRefusalBytes - length, "%s%s", length ? ", but " : "", problem);
}
