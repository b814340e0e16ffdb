#pragma once

#include "runtime/support/InputFile.h"

namespace tcc {

enum class FileFormat {
  Unknown,
  Empty,
  GitLfsPointer,
  Html,
  Gzip,
  OtherZip,
  PlainPickle,
  // Tensors alone.
  TorchZip,
  TorchLegacy,
  TorchTar,
  Safetensors,
  ShardIndex,
  Npy,
  Npz,
  Idx,
  Ftz,
  // Models.
  Pt2,
  TorchScript,
  Onnx,
  MlirText,
  MlirBytecode,
  // Compiled code.
  Elf,
  Coff,
  Wasm,
  StaticLibrary,
};

/// Tells the format from the content. Throws for a zip archive that cannot be opened.
FileFormat detectFormat(const InputFile &file);

/// For scripts: "torch-zip", "safetensors", "pt2".
std::string_view formatName(FileFormat format);

/// Whether files of this format hold tensors and no graph.
bool isTensorFormat(FileFormat format);

inline bool isCompiledCode(FileFormat format) { return format >= FileFormat::Elf; }

/// Throws a FileError saying what `file` is, that it is not `wanted` ("a model"), and what to do.
/// For a checkpoint, that is how to export the graph.
[[noreturn]] void rejectFormat(const InputFile &file, FileFormat format, std::string_view wanted);

} // namespace tcc
