# Finds LLVM and MLIR 22 and defines the helpers that the compiler's folders use.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "tcc needs LLVM and MLIR 22, but found ${LLVM_PACKAGE_VERSION}")
endif()
find_program(TCC_MLIR_TBLGEN mlir-tblgen HINTS "${LLVM_TOOLS_BINARY_DIR}" NO_DEFAULT_PATH REQUIRED)

add_library(tcc_llvm INTERFACE)
target_include_directories(tcc_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(tcc_llvm INTERFACE LLVM)

# MLIR's shared library or its archives, never both: that would duplicate its type IDs.
add_library(tcc_mlir INTERFACE)
target_include_directories(tcc_mlir SYSTEM INTERFACE ${MLIR_INCLUDE_DIRS}
                           "${PROJECT_BINARY_DIR}/generated")
if(SKBUILD)
  # A wheel has room only for the parts of MLIR that the compiler uses.
  file(GLOB mlir_archives "${LLVM_LIBRARY_DIR}/libMLIR*.a")
  list(JOIN mlir_archives "," mlir_archives)
  target_link_libraries(tcc_mlir INTERFACE "$<LINK_GROUP:RESCAN,${mlir_archives}>" tcc_llvm)
else()
  target_link_libraries(tcc_mlir INTERFACE MLIR tcc_llvm)
endif()

# Generates `output` from the TableGen file `source` before `target` is built. The result is
# included by the path of the current folder, as in "dialect/Ops.h.inc".
function(tcc_tablegen target source output)
  file(RELATIVE_PATH folder "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_SOURCE_DIR}")
  set(generated "${PROJECT_BINARY_DIR}/generated/${folder}/${output}")
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/generated/${folder}")
  file(GLOB definitions "${CMAKE_CURRENT_SOURCE_DIR}/*.td")
  list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  add_custom_command(
    OUTPUT "${generated}"
    COMMAND "${TCC_MLIR_TBLGEN}" ${ARGN} ${includes} -I "${PROJECT_SOURCE_DIR}"
            "${CMAKE_CURRENT_SOURCE_DIR}/${source}" --write-if-changed -o "${generated}"
    DEPENDS ${definitions}
    COMMENT "Generating ${folder}/${output}")
  target_sources(${target} PRIVATE "${generated}")
endfunction()
