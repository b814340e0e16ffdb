cmake_minimum_required(VERSION 3.25)

# The compiler's build needs clang 22 anyway, for the runtime core, and is tested with it.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT DEFINED CMAKE_TOOLCHAIN_FILE)
  find_program(CMAKE_CXX_COMPILER NAMES clang++-22 c++)
endif()

project(tcc VERSION 0.1.0 LANGUAGES C CXX)

option(TCC_BUILD_COMPILER "Build the compiler, which needs LLVM and MLIR 22" ON)
option(TCC_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(TCC_WERROR "Treat warnings as errors" OFF)
set(TCC_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/cmake")
include(BuildSettings)
include(Prerequisites)

add_subdirectory(runtime)

if(TCC_BUILD_COMPILER)
  include(UseMLIR)
  add_subdirectory(extents)
  add_subdirectory(dialect)
  add_subdirectory(compiler)
  add_subdirectory(tools/tcc)
  add_subdirectory(tools/tcc-opt)
  add_subdirectory(tools/tcc-op-reference)
  add_subdirectory(python-scripts/extension)
  include(Precompile)
  tcc_precompile(tcc_calibration tcc_codegen tcc_dialect tcc_driver tcc_evaluate tcc_frontend
                 tcc_import tcc_lowering tcc_precision tcc_transforms tcc_translate)
endif()

include(Install)
include(TccAddModel)

if(TCC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()
