# Run as a script, this writes the bytes of INPUT to OUTPUT as the items of a C initializer.

file(READ "${INPUT}" hex HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes "${hex}")
file(WRITE "${OUTPUT}" "${bytes}\n")
