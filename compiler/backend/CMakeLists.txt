add_library(tcc_target STATIC ../codegen/CpuFeatures.cpp ../codegen/Target.cpp)
target_link_libraries(tcc_target PUBLIC tcc_support tcc_llvm)

find_package(LLD REQUIRED CONFIG HINTS "${LLVM_LIBRARY_DIR}/cmake/lld")
find_program(TCC_CLANG clang HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_program(TCC_LLVM_LINK llvm-link HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)

add_library(tcc_backend STATIC Backend.cpp Embedded.cpp Header.cpp Image.cpp Linker.cpp
                               MachineCode.cpp Names.cpp RuntimeModule.cpp Summary.cpp Tables.cpp)
target_include_directories(tcc_backend PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(tcc_backend PUBLIC tcc_target PRIVATE tcc_storage lldELF lldCommon)

set(generated "${PROJECT_BINARY_DIR}/generated/compiler/backend")
file(MAKE_DIRECTORY "${generated}")

# The runtime core as bitcode for plain x86-64, since it runs before the CPU has been checked.
get_target_property(core_sources tcc_core SOURCES)
file(GLOB core_headers "${PROJECT_SOURCE_DIR}/runtime/core/*.h")
set(public "${PROJECT_SOURCE_DIR}/runtime/include/tcc")
foreach(source IN LISTS core_sources)
  add_custom_command(
    OUTPUT "${generated}/${source}.bc"
    COMMAND "${TCC_CLANG}" --target=x86_64-unknown-linux-gnu -march=x86-64 -std=c11 -O2 -fPIC
            -fno-stack-protector -fno-ident -U_FORTIFY_SOURCE -D_GNU_SOURCE -I. -Iruntime/include
            -emit-llvm -c "runtime/core/${source}" -o "${generated}/${source}.bc"
    DEPENDS "${PROJECT_SOURCE_DIR}/runtime/core/${source}" ${core_headers} "${public}/model.h"
            "${public}/types.h"
    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
  list(APPEND core_bitcode "${generated}/${source}.bc")
endforeach()
add_custom_command(
  OUTPUT "${generated}/Core.bc"
  COMMAND "${TCC_LLVM_LINK}" ${core_bitcode} -o "${generated}/Core.bc"
  DEPENDS ${core_bitcode})

foreach(input "${generated}/Core.bc" "${public}/types.h" "${public}/model.h")
  get_filename_component(name "${input}" NAME)
  add_custom_command(
    OUTPUT "${generated}/${name}.inc"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${generated}/${name}.inc" -P
            "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    DEPENDS "${input}")
  target_sources(tcc_backend PRIVATE "${generated}/${name}.inc")
endforeach()
