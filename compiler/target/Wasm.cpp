#include "compiler/target/Architecture.h"

#include "llvm/Support/TargetSelect.h"

namespace tcc {
namespace {

class Wasm : public Architecture {
  Names names() const override {
    return {"a WebAssembly", "mvp", "simd128", "simd128 or relaxed-simd"};
  }

  bool hasCpu(const std::string &cpu) const override {
    return cpu == "simd128" || cpu == "relaxed-simd";
  }

  void describe(const std::string &cpu, const std::string &, Target &target) const override {
    // Every engine with vectors has the others too.
    target.features = "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext";
    // A relaxed multiply-add may round twice, so no formula can count on `hasFma`.
    if (cpu == "relaxed-simd")
      target.features += ",+relaxed-simd";
    // Engines keep a register or two of x86-64's sixteen, and load all of an iteration's operands
    // before they multiply any.
    target.machine = {.vectorRegisters = 14, .mostTileRows = 4, .updatesPerIteration = 1};
  }

  void initializeLlvm() const override {
    LLVMInitializeWebAssemblyTargetInfo();
    LLVMInitializeWebAssemblyTarget();
    LLVMInitializeWebAssemblyTargetMC();
    LLVMInitializeWebAssemblyAsmPrinter();
  }
};

} // namespace

const Architecture &wasmArchitecture() {
  static const Wasm architecture;
  return architecture;
}

} // namespace tcc
