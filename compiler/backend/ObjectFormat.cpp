#include "compiler/backend/ObjectFormat.h"

#include "compiler/backend/elf/Elf.h"

#include "llvm/TargetParser/Triple.h"

namespace tcc {

const ObjectFormat &ObjectFormat::of(const Target &target) {
  assert(llvm::Triple(target.triple).isOSBinFormatELF());
  return elfFormat();
}

} // namespace tcc
