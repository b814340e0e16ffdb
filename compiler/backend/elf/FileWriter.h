#pragma once

#include "compiler/backend/elf/Elf.h"

#include <string>

namespace tcc {

/// On x86-64 this is large data, which linkers keep out of the way of 32-bit offsets.
constexpr std::string_view weightsSection = ".lrodata";

/// Writes a linked library or object whose weights section holds only a stand-in. The weights
/// stream to the end of the file and the headers are pointed at them, so no tool ever copies them.
void writeElfFile(std::string linked, const Weights &weights, const ElfMachine &machine,
                  OutputFile &file);

/// The same for a static library that holds the object as its one member.
void writeArchive(std::string object, const Weights &weights, const ElfMachine &machine,
                  OutputFile &file);

} // namespace tcc
