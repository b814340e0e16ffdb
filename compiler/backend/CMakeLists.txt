find_package(LLD REQUIRED CONFIG HINTS "${LLVM_LIBRARY_DIR}/cmake/lld")
find_program(TCC_CLANG clang HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
find_program(TCC_LLVM_LINK llvm-link HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)

add_library(tcc_backend STATIC Backend.cpp CallSizes.cpp Embedded.cpp EmittedModel.cpp Header.cpp
                               Instructions.cpp MachineCode.cpp Names.cpp ObjectFormat.cpp
                               RuntimeModule.cpp Summary.cpp Tables.cpp Weights.cpp elf/Elf.cpp
                               elf/FileWriter.cpp elf/LibcStub.cpp elf/Linker.cpp)
target_include_directories(tcc_backend PRIVATE "${PROJECT_BINARY_DIR}/generated")
target_link_libraries(tcc_backend PUBLIC tcc_extents tcc_target PRIVATE tcc_core tcc_storage lldELF lldCommon)

set(generated "${PROJECT_BINARY_DIR}/generated/compiler/backend")
file(MAKE_DIRECTORY "${generated}")

get_target_property(core_sources tcc_core SOURCES)
file(GLOB core_headers "${PROJECT_SOURCE_DIR}/runtime/core/*.h")
set(public "${PROJECT_SOURCE_DIR}/runtime/include/tcc")

# Builds the runtime core as ARCH.bc with the given flags, or leaves that empty if the C library's
# headers for another architecture than ours are missing.
function(tcc_core_bitcode arch)
  set(flags --target=${arch}-unknown-linux-gnu ${ARGN})
  if(NOT arch STREQUAL CMAKE_SYSTEM_PROCESSOR)
    find_path(TCC_LIBC_HEADERS_${arch} pthread.h PATHS "/usr/${arch}-linux-gnu/include"
              NO_DEFAULT_PATH)
    if(NOT TCC_LIBC_HEADERS_${arch})
      message(STATUS "No C library headers for ${arch}: tcc will not compile for it")
      file(CONFIGURE OUTPUT "${generated}/${arch}.bc" CONTENT "")
      return()
    endif()
    list(APPEND flags -nostdlibinc -isystem "${TCC_LIBC_HEADERS_${arch}}")
  endif()
  foreach(source IN LISTS core_sources)
    set(part "${generated}/${source}.${arch}.bc")
    add_custom_command(
      OUTPUT "${part}"
      COMMAND "${TCC_CLANG}" ${flags} -std=c11 -O2 -fPIC -fno-stack-protector -fno-ident
              -U_FORTIFY_SOURCE -D_GNU_SOURCE -I. -Iruntime/include -emit-llvm
              -c "runtime/core/${source}" -o "${part}"
      DEPENDS "${PROJECT_SOURCE_DIR}/runtime/core/${source}" ${core_headers} "${public}/model.h"
              "${public}/types.h"
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    list(APPEND parts "${part}")
  endforeach()
  add_custom_command(
    OUTPUT "${generated}/${arch}.bc"
    COMMAND "${TCC_LLVM_LINK}" ${parts} -o "${generated}/${arch}.bc"
    DEPENDS ${parts})
endfunction()

# With the oldest instructions, since the core runs before the CPU has been checked, and without
# calls into libgcc.
tcc_core_bitcode(x86_64 -march=x86-64)
tcc_core_bitcode(aarch64 -march=armv8-a -mno-outline-atomics)

foreach(input "${generated}/x86_64.bc" "${generated}/aarch64.bc" "${public}/types.h"
              "${public}/model.h")
  get_filename_component(name "${input}" NAME)
  add_custom_command(
    OUTPUT "${generated}/${name}.inc"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${generated}/${name}.inc" -P
            "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    DEPENDS "${input}")
  target_sources(tcc_backend PRIVATE "${generated}/${name}.inc")
endforeach()
