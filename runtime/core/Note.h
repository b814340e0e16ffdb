// The note that marks a compiled model, so that a file can be recognised and described without
// loading it. It is laid out as an ELF note in every format, and its type is the ABI version. Its
// content is two NUL-terminated strings: the symbol prefix, and the JSON that `tcc inspect` shows.
#pragma once

#define TCC_NOTE_OWNER "tcc"
#define TCC_NOTE_SECTION ".note.tcc"
/// On Windows, whose names have at most eight characters, and in WebAssembly.
#define TCC_NOTE_SHORT_SECTION ".tccnote"
