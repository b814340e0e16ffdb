#pragma once

#include "runtime/support/InputFile.h"
#include "runtime/support/Json.h"

namespace tcc {

/// What a compiled model says of itself; see runtime/core/Note.h.
struct ModelNote {
  enum class Container { SharedLibrary, Object, StaticLibrary };

  Container container;
  std::string name;
  /// JSON.
  std::string summary;
  /// Whether the code is for the architecture and system of this program.
  bool isNative;
};

/// Reads the note of a library or object for any system without running any of its code. Throws
/// `FileError` unless the file is one whole model of this ABI version.
ModelNote readModelNote(const InputFile &file);

/// The part of a parsed summary that describes each entry point.
std::vector<const Json *> entriesOf(const Json &summary);

} // namespace tcc
