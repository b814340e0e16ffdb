# Parses MLIR's headers once for all of the given targets, which halves the time of the build and
# of clang-tidy. CMake's own precompiled headers would keep ccache from sharing objects between
# build folders, since they hold the folder's path.
function(tcc_precompile)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "Clang" OR NOT CMAKE_GENERATOR MATCHES "^Ninja$|Makefiles")
    return()
  endif()
  set(header "${PROJECT_SOURCE_DIR}/cmake/Precompiled.h")
  set_source_files_properties("${header}" PROPERTIES LANGUAGE CXX)
  add_library(tcc_precompiled OBJECT "${header}")
  target_link_libraries(tcc_precompiled PRIVATE tcc_mlir)
  target_compile_options(tcc_precompiled PRIVATE -fpch-instantiate-templates
                         "SHELL:-Xclang -emit-pch")
  set_target_properties(tcc_precompiled PROPERTIES CXX_COMPILER_LAUNCHER "")

  # ccache reads this in place of the precompiled header.
  set(output "${PROJECT_BINARY_DIR}/CMakeFiles/tcc_precompiled.dir/cmake/Precompiled.h.o")
  file(SHA256 "${header}" digest)
  file(CONFIGURE OUTPUT "${output}.sum" CONTENT "${digest} ${LLVM_PACKAGE_VERSION}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${header}")

  foreach(target IN LISTS ARGN)
    add_dependencies(${target} tcc_precompiled)
    # A file with an optimization level of its own cannot use it.
    get_target_property(sources ${target} SOURCES)
    get_target_property(folder ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${folder}")
      get_source_file_property(own "${source}" TARGET_DIRECTORY ${target} COMPILE_OPTIONS)
      if(NOT own)
        set_source_files_properties("${source}" TARGET_DIRECTORY ${target}
                                    PROPERTIES COMPILE_OPTIONS "-include-pch;${output}")
      endif()
    endforeach()
  endforeach()
endfunction()
