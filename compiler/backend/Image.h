#pragma once

#include "compiler/backend/Program.h"

#include <string_view>

namespace tcc {

class OutputFile;

/// Marked as large data, which linkers keep out of the way of 32-bit offsets.
constexpr std::string_view weightsSection = ".lrodata";
constexpr int64_t weightsAlignment = 64;

/// Writes a linked library or object whose weights section holds only a stand-in. The weights
/// stream to the end of the file and the headers are pointed at them, so no tool ever copies them.
void writeImage(std::string image, Program &program, OutputFile &file);

/// The same for a static library that holds the object as its one member.
void writeArchive(std::string object, Program &program, OutputFile &file);

} // namespace tcc
