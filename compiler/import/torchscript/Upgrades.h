#pragma once

#include "compiler/import/aten/Signature.h"
#include "runtime/io/ZipArchive.h"

namespace tcc::torchscript {

/// The version of an archive's format, which PyTorch raised whenever an op changed its meaning.
int64_t readFormatVersion(const ZipArchive &archive);

/// Adds the arguments that make today's op do what it did in that version.
void upgrade(llvm::StringRef op, aten::Arguments &arguments, int64_t version);

} // namespace tcc::torchscript
