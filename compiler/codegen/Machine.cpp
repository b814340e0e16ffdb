#include "compiler/codegen/Machine.h"

#include "compiler/codegen/Passes.h"
#include "runtime/support/Error.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace tcc {

#define GEN_PASS_DEF_SETMACHINEPASS
#include "compiler/codegen/Passes.h.inc"

namespace {

constexpr StringLiteral machineAttr = "tcc.machine";

template <typename Visit>
void forEachField(Machine &machine, Visit visit) {
  visit("vector_bytes", machine.vectorBytes);
  visit("vector_registers", machine.vectorRegisters);
  visit("fma", machine.hasFma);
  visit("masked_stores", machine.hasMaskedStores);
  visit("int8_dot", machine.hasInt8Dot);
  visit("bf16_dot", machine.hasBf16Dot);
  visit("arm_dots", machine.hasArmDots);
  visit("only_signed_dot", machine.hasOnlySignedDot);
  visit("short_dot_bytes", machine.shortDotBytes);
  visit("widens_halves", machine.widensHalves);
  visit("most_tile_rows", machine.mostTileRows);
  visit("registers_loaded_ahead", machine.registersLoadedAhead);
  visit("updates_per_iteration", machine.updatesPerIteration);
  visit("l1_bytes", machine.l1Bytes);
  visit("l2_bytes", machine.l2Bytes);
}

struct SetMachine : impl::SetMachinePassBase<SetMachine> {
  using Base::Base;

  void runOnOperation() override {
    try {
      setMachine(getOperation(), resolveTarget(cpu, "").machine);
    } catch (const Error &error) {
      getOperation().emitError(error.what());
      signalPassFailure();
    }
  }
};

} // namespace

void setMachine(Operation *module, const Machine &machine) {
  Builder builder(module);
  NamedAttrList fields;
  Machine copy = machine;
  forEachField(copy, [&](StringRef name, int64_t value) {
    fields.set(name, builder.getI64IntegerAttr(value));
  });
  module->setAttr(machineAttr, builder.getDictionaryAttr(fields));
}

Machine getMachine(Operation *module) {
  Machine machine;
  if (auto fields = module->getAttrOfType<DictionaryAttr>(machineAttr))
    forEachField(machine, [&](StringRef name, auto &field) {
      if (auto value = fields.getAs<IntegerAttr>(name))
        field = value.getInt();
    });
  return machine;
}

} // namespace tcc
