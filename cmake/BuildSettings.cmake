# Language levels, warnings and output folders shared by every target.

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

# Without a build type, optimize and keep our assertions: Debian's LLVM has none of its own.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2)
endif()

add_compile_options(-Wall -Wextra -Wno-unused-parameter -Wno-missing-field-initializers
                    -Wno-sign-compare)
if(TCC_WERROR)
  add_compile_options(-Werror)
endif()

if(TCC_SANITIZE)
  add_compile_options(-O1 -gline-tables-only -fsanitize=${TCC_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${TCC_SANITIZE})
endif()

# The fuzzers of test/fuzz come with every Clang build that has AddressSanitizer.
if(TCC_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  set(TCC_FUZZ ON)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

find_program(TCC_CCACHE ccache)
if(TCC_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With relative paths, the wheel's build folder and other checkouts share the objects of build/.
  set(CMAKE_C_COMPILER_LAUNCHER env "CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}" CCACHE_PCH_EXTSUM=1
                                CCACHE_SLOPPINESS=pch_defines,time_macros "${TCC_CCACHE}")
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_C_COMPILER_LAUNCHER})
endif()

include_directories("${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/runtime/include")
