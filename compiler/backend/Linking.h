// What the object formats share to make libraries.
#pragma once

#include "compiler/backend/ObjectFormat.h"
#include "runtime/support/TemporaryFolder.h"

#include "lld/Common/Driver.h"

namespace tcc {

/// Returns the paths.
std::vector<std::string> writeObjects(const std::vector<std::string> &objects,
                                      const TemporaryFolder &folder);

/// The first argument is the linker's name. Throws `Error`.
void runLld(lld::DriverDef driver, std::vector<std::string> arguments,
            const std::vector<std::string> &inputs);

std::string readLinked(const std::string &path);

/// Writes `head` and then the weights, as an archive's one member if that is the kind. LLVM's
/// archive writer would need the whole member in memory.
void writeWithWeights(const std::string &head, const Linkable &code, OutputFile &file);

} // namespace tcc
