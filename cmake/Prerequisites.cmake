# Names all of the missing packages at once, which a failing find_package would not.

if(CMAKE_CROSSCOMPILING)
  return()
endif()

# Notes the Debian `package` as missing unless `file` is in a folder `kind` (include or bin) of the
# system or of one of the further arguments.
function(tcc_require package kind file)
  list(TRANSFORM ARGN APPEND "/${kind}" OUTPUT_VARIABLE hints)
  if(kind STREQUAL "include")
    find_file(tcc_found "${file}" HINTS ${hints} PATHS ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES}
              NO_CACHE)
  else()
    find_program(tcc_found "${file}" HINTS ${hints} NO_CACHE)
  endif()
  if(NOT tcc_found)
    set(tcc_missing ${tcc_missing} ${package} PARENT_SCOPE)
  endif()
endfunction()

set(tcc_missing "")
tcc_require(libcsv-dev include csv.h)
tcc_require(libdeflate-dev include libdeflate.h)
tcc_require(libdlpack-dev include dlpack/dlpack.h)
tcc_require(libexif-dev include libexif/exif-data.h)
tcc_require(libjpeg-dev include jpeglib.h)
tcc_require(libpng-dev include png.h)
tcc_require(libprotozero-dev include protozero/pbf_reader.hpp)
tcc_require(libutf8proc-dev include utf8proc.h)
tcc_require(libzip-dev include zip.h)
tcc_require(pkg-config bin pkg-config)
tcc_require(rapidjson-dev include rapidjson/reader.h)
tcc_require(zlib1g-dev include zlib.h)

# Whoever names MLIR's folder has an installation of their own.
if(TCC_BUILD_COMPILER AND NOT MLIR_DIR AND NOT MLIR_ROOT)
  tcc_require(clang-22 bin clang /usr/lib/llvm-22)
  tcc_require(liblld-22-dev include lld/Common/Driver.h /usr/lib/llvm-22)
  tcc_require(libmlir-22-dev include mlir/IR/MLIRContext.h /usr/lib/llvm-22)
  tcc_require(libzstd-dev include zstd.h)
  tcc_require(lld-22 bin wasm-ld /usr/lib/llvm-22)
  tcc_require(llvm-22-dev include llvm/Config/llvm-config.h /usr/lib/llvm-22)
  tcc_require(mlir-22-tools bin mlir-tblgen /usr/lib/llvm-22)
endif()

if(TCC_BUILD_TESTS)
  tcc_require(libgmock-dev include gmock/gmock.h)
endif()

if(tcc_missing)
  list(JOIN tcc_missing " " tcc_missing)
  message(FATAL_ERROR "Building tcc needs packages that are missing. On Debian and Ubuntu:\n"
                      "  sudo apt-get install ${tcc_missing}\n"
                      "For LLVM and MLIR 22 in another place, set MLIR_DIR.")
endif()
