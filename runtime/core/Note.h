// The ELF note that marks a compiled model, so that a file can be recognised and described without
// loading it. Its type is the ABI version. Its content is two NUL-terminated strings: the symbol
// prefix, and the JSON that `tcc inspect` shows.
#pragma once

#define TCC_NOTE_OWNER "tcc"
#define TCC_NOTE_SECTION ".note.tcc"
