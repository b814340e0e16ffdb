// The memory of a module holds the stack, the weights, the other data, and then the heap.

#include "compiler/backend/wasm/Wasm.h"

#include "compiler/backend/Embedded.h"
#include "compiler/backend/Linking.h"
#include "compiler/backend/wasm/JavaScript.h"
#include "runtime/core/Note.h"
#include "runtime/support/Error.h"
#include "runtime/support/Text.h"

#include "llvm/BinaryFormat/Wasm.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/DataExtractor.h"
#include "llvm/Support/LEB128.h"

LLD_HAS_DRIVER(wasm)

namespace tcc {
namespace {

using namespace llvm::wasm;

constexpr int64_t stackBytes = 1 << 20, addressableBytes = int64_t{1} << 32;

std::string link(Linkable code) {
  TemporaryFolder folder;
  code.objects.emplace_back(embedded::wasmLibc());
  std::vector<std::string> inputs = writeObjects(code.objects, folder);
  for (const std::string &function : code.exports)
    inputs.push_back("--export=" + function);
  runLld({lld::Wasm, &lld::wasm::link},
         {"wasm-ld", "--threads=1", "--no-entry", "--fatal-warnings", "--strip-debug",
          "--stack-first", "-z", "stack-size=" + std::to_string(stackBytes),
          "--global-base=" + std::to_string(stackBytes + code.weights.paddedBytes()),
          "--max-memory=" + std::to_string(addressableBytes), "-o", folder.pathOf("model.wasm")},
         inputs);
  return readLinked(folder.pathOf("model.wasm"));
}

std::string unsignedBytes(uint64_t number) {
  uint8_t bytes[10];
  return {bytes, bytes + llvm::encodeULEB128(number, bytes)};
}

/// What comes before the content of a data segment.
std::string segmentHead(int64_t address, uint64_t bytes) {
  std::string head;
  llvm::raw_string_ostream out(head);
  out << '\0' << char(WASM_OPCODE_I32_CONST);
  llvm::encodeSLEB128(address, out);
  out << char(WASM_OPCODE_END) << unsignedBytes(bytes);
  return head;
}

/// The weights stream into the data section, as one more segment.
void writeModule(llvm::StringRef linked, const Weights &weights, OutputFile &file) {
  llvm::DataExtractor reader(linked, /*IsLittleEndian=*/true, /*AddressSize=*/4);
  uint64_t start = 0, cursor = 0, end = sizeof WasmMagic + sizeof WasmVersion;
  for (uint8_t section = 0; section != WASM_SEC_DATA;) {
    assert(end < linked.size() && "the tables are data");
    start = cursor = end;
    section = reader.getU8(&cursor);
    uint64_t bytes = reader.getULEB128(&cursor);
    end = cursor + bytes;
  }
  std::string content = unsignedBytes(reader.getULEB128(&cursor) + 1);
  content += linked.slice(cursor, end).str() + segmentHead(stackBytes, weights.paddedBytes());
  file.write(linked.take_front(start + 1));
  file.write(unsignedBytes(content.size() + weights.paddedBytes()) + content);
  appendWeights(weights, file);
  file.write(linked.drop_front(end));
}

void addCustomSection(llvm::Module &module, llvm::StringRef name, llvm::StringRef content) {
  llvm::LLVMContext &context = module.getContext();
  module.getOrInsertNamedMetadata("wasm.custom_sections")
      ->addOperand(llvm::MDNode::get(
          context, {llvm::MDString::get(context, name), llvm::MDString::get(context, content)}));
}

/// LLVM would turn a choice between two floats into relaxed_min or relaxed_max, which lose a NaN.
void selectFloatsAsIntegers(llvm::Function &function) {
  for (llvm::Instruction &instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto *select = llvm::dyn_cast<llvm::SelectInst>(&instruction);
    auto *floats = llvm::dyn_cast<llvm::VectorType>(instruction.getType());
    if (!select || !floats || !floats->isFPOrFPVectorTy())
      continue;
    llvm::IRBuilder<> b(select);
    llvm::Type *integers = llvm::VectorType::getInteger(floats);
    llvm::Value *ifTrue = b.CreateBitCast(select->getTrueValue(), integers);
    llvm::Value *ifFalse = b.CreateBitCast(select->getFalseValue(), integers);
    select->replaceAllUsesWith(
        b.CreateBitCast(b.CreateSelect(select->getCondition(), ifTrue, ifFalse), floats));
    select->eraseFromParent();
  }
}

class Wasm : public ObjectFormat {
  std::vector<llvm::StringRef> extensions() const override { return {".wasm"}; }

  /// Engines refuse a module of more than 1 GiB.
  int64_t mostEmbeddedBytes() const override { return 1'000'000'000; }

  void prepareForSelection(llvm::Module &module, const Target &target) const override {
    if (target.cpu == "relaxed-simd")
      llvm::for_each(module, selectFloatsAsIntegers);
  }

  void checkSize(const EmittedModel &model) const override {
    // The stack, the tables and the arrays of a call need a little too.
    constexpr int64_t mostBytes = addressableBytes - (64 << 20);
    int64_t weights = model.program.weightsBytes;
    int64_t others = model.mostWorkspaceBytes() + model.mostScratchBytes() +
                     (model.program.state ? model.program.state->bytes : 0);
    if (weights + others > mostBytes)
      throw Error("the model needs " + formatBytes(weights) + " for its weights and " +
                  formatBytes(others) +
                  " for its workspace and state, but wasm32 can address only 4 GiB; " +
                  (weights > others ? "make the weights smaller with --weight-type"
                                    : "compile it for smaller inputs"));
  }

  llvm::Constant *defineWeights(llvm::Module &runtime, const Target &) const override {
    llvm::IRBuilder<> builder(runtime.getContext());
    return llvm::ConstantExpr::getIntToPtr(builder.getInt32(stackBytes), builder.getPtrTy());
  }

  /// With the interface inside the module, a script that a browser has cached cannot disagree.
  void finishRuntime(llvm::Module &runtime, const std::string &note,
                     const EmittedModel &model) const override {
    addCustomSection(runtime, TCC_NOTE_SHORT_SECTION, note);
    addCustomSection(runtime, "tcc.interface", describeForJavaScript(model));
  }

  void write(Linkable code, const EmittedModel &model, ModelFiles &files) const override {
    files.add(".mjs").write(generateJavaScript(model));
    files.add(".d.mts").write(generateTypeScript(model));
    writeModule(link(code), code.weights, files.library());
  }
};

} // namespace

const ObjectFormat &wasmFormat() {
  static const Wasm format;
  return format;
}

} // namespace tcc
