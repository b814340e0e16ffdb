// Sizes that come from the data, and the outputs that have such sizes.
#include "runtime/core/InstanceState.h"

/// Those outputs are written only after the last measurement, so nothing in them need stay.
static bool placeResults(tcc_instance *instance) {
  const TccProgram *program = instance->program;
  for (int64_t i = 0; i < program->info.input_count + program->info.output_count; ++i) {
    const TccPortSizes *port = &program->extents->ports[i];
    if (!port->isHeld)
      continue;
    if (!tccReserve(&instance->results[i],
                    tccMemoryBytes(instance->entry->values[port->bytes], 0, 0), 0))
      return false;
    instance->bases[TccBaseFirstPort + i] = instance->results[i].start;
  }
  return true;
}

const char *tccMeasure(tcc_instance *instance, const TccStep *step, int64_t value) {
  const TccExtents *table = instance->program->extents;
  int64_t *values = instance->entry->values, inUse = values[table->workspaceBytes];
  if (value < 0 || value > table->measuredLimits[step->target - tccFirstMeasured(table)])
    return step->failure;
  values[step->target] = value;
  if (tccUpdateValues(table, values))
    return step->failure;
  if (tccPlaceMemory(instance, values[table->workspaceBytes], values[table->scratchBytes], inUse) &&
      placeResults(instance))
    return NULL;
  instance->failure = TCC_ERROR_OUT_OF_MEMORY;
  return tccIsCallers(&instance->workspace)
             ? "a size in the data needs a larger workspace than the one that was supplied"
             : "there is not enough memory for a size in the data";
}

void tccReportResults(tcc_instance *instance, void *const *outputs) {
  const tcc_model_info *info = &instance->program->info;
  const int64_t *values = instance->entry->values;
  for (int64_t i = 0; i < info->output_count; ++i) {
    const TccPortSizes *port = &instance->program->extents->ports[info->input_count + i];
    if (!port->isHeld)
      continue;
    tcc_result *result = outputs[i];
    *result = (tcc_result){instance->results[info->input_count + i].start, values[port->bytes],
                           info->outputs[i].rank};
    for (int64_t d = 0; d < result->rank; ++d)
      result->shape[d] = values[port->shape[d]];
  }
}
