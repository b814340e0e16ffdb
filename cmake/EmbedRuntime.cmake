# Puts into tcc_backend what it writes out with a model: the runtime core for each platform, as
# bitcode, and the texts of the header and the JavaScript module.

foreach(tool clang llvm-link wasm-ld)
  find_program(TCC_${tool} ${tool} HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)
endforeach()
set(generated "${PROJECT_BINARY_DIR}/generated/compiler/backend")
set(public "${PROJECT_SOURCE_DIR}/runtime/include/tcc")
file(GLOB_RECURSE core_headers "${PROJECT_SOURCE_DIR}/runtime/core/*.h")

function(tcc_embed input)
  get_filename_component(name "${input}" NAME)
  add_custom_command(
    OUTPUT "${generated}/${name}.inc"
    COMMAND "${CMAKE_COMMAND}" "-DINPUT=${input}" "-DOUTPUT=${generated}/${name}.inc" -P
            "${PROJECT_SOURCE_DIR}/cmake/Embed.cmake"
    DEPENDS "${input}")
  target_sources(tcc_backend PRIVATE "${generated}/${name}.inc")
endfunction()

# Builds the core from the folder `system` with the further flags. The bitcode stays empty if the
# C library's headers for another platform than ours are not in the folder `headers`.
function(tcc_embed_core platform system headers)
  set(flags ${ARGN})
  set(bitcode "${generated}/${platform}.bc")
  tcc_embed("${bitcode}")
  if(NOT platform STREQUAL "${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
    find_path(TCC_HEADERS_${platform} stdlib.h PATHS ${headers} NO_DEFAULT_PATH)
    if(NOT TCC_HEADERS_${platform})
      message(STATUS "No C library headers for ${platform}: tcc will not compile for it")
      file(CONFIGURE OUTPUT "${bitcode}" CONTENT "")
      return()
    endif()
    list(APPEND flags -nostdlibinc -idirafter "${TCC_HEADERS_${platform}}")
    set_property(GLOBAL PROPERTY tcc_${system}_flags ${flags})
  endif()
  get_target_property(portable tcc_core portable_sources)
  get_target_property(own tcc_core ${system}_sources)
  file(MAKE_DIRECTORY "${generated}/${platform}/${system}")
  foreach(source IN LISTS portable own)
    set(part "${generated}/${platform}/${source}.bc")
    add_custom_command(
      OUTPUT "${part}"
      COMMAND "${TCC_clang}" ${flags} -std=c11 -O2 -fno-stack-protector -fno-ident -U_FORTIFY_SOURCE
              -I. -Iruntime/include -emit-llvm -c "runtime/core/${source}" -o "${part}"
      DEPENDS "${PROJECT_SOURCE_DIR}/runtime/core/${source}" ${core_headers} "${public}/model.h"
              "${public}/types.h"
      WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}")
    list(APPEND parts "${part}")
  endforeach()
  add_custom_command(OUTPUT "${bitcode}" COMMAND "${TCC_llvm-link}" ${parts} -o "${bitcode}"
                     DEPENDS ${parts})
endfunction()

# With the oldest instructions, since the core runs before the CPU has been checked, and without
# calls into libgcc.
tcc_embed_core(x86_64-linux-gnu linux /usr/x86_64-linux-gnu/include
               --target=x86_64-unknown-linux-gnu -march=x86-64 -fPIC -D_GNU_SOURCE)
tcc_embed_core(aarch64-linux-gnu linux /usr/aarch64-linux-gnu/include
               --target=aarch64-unknown-linux-gnu -march=armv8-a -mno-outline-atomics -fPIC
               -D_GNU_SOURCE)
# Without _CRTIMP, the objects suit a static C library as well as a DLL.
tcc_embed_core(x86_64-windows windows /usr/x86_64-w64-mingw32/include
               --target=x86_64-w64-windows-gnu -march=x86-64 -D_CRTIMP= -DWIN32_LEAN_AND_MEAN)

# WebAssembly has no C library to import from, so a module gets the few functions that it calls.
find_file(TCC_WASI_LIBC libc.a PATHS /usr/lib/wasm32-wasi NO_DEFAULT_PATH)
find_file(TCC_WASI_BUILTINS libclang_rt.builtins-wasm32.a NO_DEFAULT_PATH
          PATHS "${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/lib/wasi")
if(TCC_WASI_LIBC AND TCC_WASI_BUILTINS)
  set(wasi_headers /usr/include/wasm32-wasi)
  set(list "${PROJECT_SOURCE_DIR}/runtime/core/wasm/Libc.c")
  add_custom_command(
    OUTPUT "${generated}/wasi-libc.o"
    COMMAND "${TCC_clang}" --target=wasm32-unknown-wasip1 -mcpu=mvp -nostdlibinc
            -idirafter "${wasi_headers}" -c "${list}" -o "${generated}/Libc.o"
    COMMAND "${TCC_wasm-ld}" --relocatable --strip-debug "${generated}/Libc.o" "${TCC_WASI_LIBC}"
            "${TCC_WASI_BUILTINS}" -o "${generated}/wasi-libc.o"
    DEPENDS "${list}" "${TCC_WASI_LIBC}" "${TCC_WASI_BUILTINS}")
else()
  file(CONFIGURE OUTPUT "${generated}/wasi-libc.o" CONTENT "")
endif()
tcc_embed_core(wasm32 wasm "${wasi_headers}" --target=wasm32-unknown-wasip1 -mcpu=mvp -mbulk-memory
               -mnontrapping-fptoint -msign-ext -fvisibility=default)

foreach(input "${generated}/wasi-libc.o" "${public}/types.h" "${public}/model.h"
              "${PROJECT_SOURCE_DIR}/runtime/web/model.mjs"
              "${PROJECT_SOURCE_DIR}/runtime/web/model.d.mts")
  tcc_embed("${input}")
endforeach()
