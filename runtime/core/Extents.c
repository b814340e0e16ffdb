#include "runtime/core/Extents.h"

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

// Not snprintf, which Windows has only in its headers, and which would double a small .wasm.
static char *append(char *end, const char *text, int64_t most) {
  for (; *text && most > 0; --most)
    *end++ = *text++;
  *end = 0;
  return end;
}

static char *appendNumber(char *end, int64_t number) {
  char digits[21] = {0}, *first = digits + sizeof digits - 1;
  uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
  do
    *--first = (char)('0' + rest % 10);
  while (rest /= 10);
  if (number < 0)
    *--first = '-';
  return append(end, first, sizeof digits);
}

void tccWriteRefusal(const TccExtents *table, const int64_t *values, const char *problem,
                     char text[TccRefusalBytes]) {
  enum { LongestPart = 100 };
  char *end = text;
  int64_t given = table->info.extent_count;
  // Half of the room is kept for the problem.
  for (int64_t i = 0; i < given + table->lengthCount && end < text + TccRefusalBytes / 2; ++i) {
    end = append(end, i ? ", " : "the call has ", LongestPart);
    end = append(end, i < given ? table->info.extents[i].name : table->lengths[i - given].name,
                 LongestPart);
    end = appendNumber(append(end, " = ", LongestPart), values[i]);
  }
  end = append(end, end > text ? ", but " : "", LongestPart);
  append(end, problem, text + TccRefusalBytes - 1 - end);
}
