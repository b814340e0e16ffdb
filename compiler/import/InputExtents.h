#pragma once

#include "compiler/import/Inputs.h"

namespace tcc {

/// Decides what each extent of the inputs is: a number, the batch, or a formula of the compiled
/// model's symbols. `given` has the `--input-shape` of each input, or null. The ports come back
/// without names and types. Throws `Error`.
ResolvedInputs settleExtents(llvm::ArrayRef<DeclaredInput> inputs,
                             llvm::ArrayRef<const InputShape *> given,
                             const DeclaredExtents &declared, const ImportOptions &options,
                             const ExtentChoice &choice);

} // namespace tcc
