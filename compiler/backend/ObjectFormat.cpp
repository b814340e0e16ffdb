#include "compiler/backend/ObjectFormat.h"

#include "compiler/backend/coff/Coff.h"
#include "compiler/backend/elf/Elf.h"
#include "compiler/backend/wasm/Wasm.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

namespace tcc {

using llvm::GlobalVariable;

std::string withExtension(llvm::StringRef path, const char *extension) {
  return path.drop_back(llvm::sys::path::extension(path).size()).str() + extension;
}

OutputFile &ModelFiles::add(const char *extension) {
  return files.emplace_back(withExtension(library().name(), extension));
}

void ModelFiles::commit() {
  auto pointers = llvm::make_pointer_range(files);
  OutputFile::commitTogether({pointers.begin(), pointers.end()});
}

const ObjectFormat &ObjectFormat::of(const Platform &platform) {
  return platform.system == System::Windows ? coffFormat()
         : platform.system == System::Wasm  ? wasmFormat()
                                            : elfFormat();
}

static GlobalVariable *defineIn(llvm::Module &module, llvm::StringRef section,
                                llvm::Constant *value, int64_t alignment) {
  auto *variable = new GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                      GlobalVariable::PrivateLinkage, value, section);
  variable->setSection(section);
  variable->setAlignment(llvm::Align(alignment));
  return variable;
}

GlobalVariable *ObjectFormat::defineStandIn(llvm::Module &runtime, llvm::StringRef section) {
  auto *type = llvm::ArrayType::get(llvm::Type::getInt8Ty(runtime.getContext()), weightsAlignment);
  return defineIn(runtime, section, llvm::Constant::getNullValue(type), weightsAlignment);
}

void ObjectFormat::addSection(llvm::Module &runtime, llvm::StringRef name,
                              llvm::StringRef content) {
  auto *value =
      llvm::ConstantDataArray::getString(runtime.getContext(), content, /*AddNull=*/false);
  llvm::appendToCompilerUsed(runtime, {defineIn(runtime, name, value, 4)});
}

} // namespace tcc
