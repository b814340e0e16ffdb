#include "runtime/module/Step.h"

#include "runtime/module/Pages.h"
#include "runtime/support/Failure.h"
#include "runtime/support/Options.h"
#include "runtime/support/Text.h"
#include <utility>

namespace tcc {

static const tcc_training_descriptor &trainingOf(const ModelLibrary &library) {
  if (!library.training())
    throw Failure(TCC_ERROR_UNSUPPORTED,
                  "the model has no backward pass; compile it again with --train");
  return *library.training();
}

CompiledStep::CompiledStep(const ModelLibrary &library, const tcc_instance_options *options)
    : model(*library.descriptor), step(trainingOf(library)), arrays(step.info->array_count),
      owned(arrays.size()) {
  const tcc_instance_options given = readOptions(options, {sizeof given});
  tcc_instance_options used = given;
  for (int64_t array = 0; array < step.info->array_count; ++array)
    bytes.push_back(portOf(array).bytes);
  // An open step's instance has a workspace of its own, which grows.
  if (!given.workspace && !ModelCalls(model).isOpen()) {
    workspace = mapZeros(step.workspace_bytes(given.threads));
    used.workspace = workspace.data();
    used.workspace_bytes = workspace.size();
  }
  if (!given.parallel_for) {
    used.parallel_for = Workers::parallelFor;
    used.parallel_for_context = &workers;
  }
  tcc_instance *created = nullptr;
  if (tcc_status status = step.create(&used, &created))
    throw Failure(status, printable(model.last_error(nullptr)));
  instance = {created, model.destroy};
  workers.start(threads(), given);
}

const void *CompiledStep::initialValue(const Slot &slot) const {
  return step.initial_value(instance.get(), slot.array);
}

char *CompiledStep::own(int64_t array) {
  if (!owned[array].data() || std::cmp_less(owned[array].size(), wholeBytes(array)))
    owned[array] = Bytes::allocate(wholeBytes(array));
  bind(array, owned[array].data());
  return owned[array].data();
}

void CompiledStep::copyIn(int64_t array, const Tensor &source, int64_t first, int64_t samples) {
  const tcc_port &port = portOf(array);
  const int64_t size = bytes[array] / elementSize(dtypeOf(port));
  source.read(port.batched ? first * size : 0, port.batched ? samples * size : size, dtypeOf(port),
              own(array));
}

void CompiledStep::copyOut(int64_t array, const Tensor &dense, int64_t first, int64_t samples) {
  const tcc_port &port = portOf(array);
  std::copy_n(own(array), bytes[array] * (port.batched ? samples : 1),
              dense.data() + (port.batched ? first * bytes[array] : 0));
}

void CompiledStep::padWithCopies(int64_t array, int64_t samples) {
  const tcc_port &port = portOf(array);
  char *start = own(array);
  for (int64_t sample = samples; port.batched && sample < step.info->batch; ++sample)
    std::copy_n(start, bytes[array], start + sample * bytes[array]);
}

void CompiledStep::padWithZeros(int64_t array, int64_t samples) {
  char *start = own(array);
  if (portOf(array).batched || samples == 0)
    std::fill(start + samples * bytes[array], start + wholeBytes(array), 0);
}

void CompiledStep::releaseMemory() {
  releasePages(workspace);
  std::ranges::fill(owned, Bytes());
  std::ranges::fill(arrays, nullptr);
}

void CompiledStep::call(tcc_status (*function)(tcc_instance *, void *const *)) {
  workers.adopt();
  if (tcc_status status = function(instance.get(), arrays.data()))
    throw Failure(status, printable(model.last_error(instance.get())));
}

} // namespace tcc
