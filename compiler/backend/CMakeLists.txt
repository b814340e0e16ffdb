find_package(LLD REQUIRED CONFIG HINTS "${LLVM_LIBRARY_DIR}/cmake/lld")

add_library(tcc_backend STATIC Backend.cpp CallSizes.cpp Embedded.cpp EmittedModel.cpp Header.cpp
                               Instructions.cpp Linking.cpp MachineCode.cpp Names.cpp
                               ObjectFormat.cpp RuntimeModule.cpp Summary.cpp Tables.cpp Weights.cpp
                               coff/Coff.cpp elf/Elf.cpp elf/LibcStub.cpp wasm/JavaScript.cpp
                               wasm/Wasm.cpp)
target_include_directories(tcc_backend PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(tcc_backend PUBLIC tcc_extents tcc_target
                                  PRIVATE tcc_core tcc_storage lldCOFF lldELF lldWasm lldCommon)

include(EmbedRuntime)
