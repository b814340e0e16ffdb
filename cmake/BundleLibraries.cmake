# Run once a wheel's tree is installed, this copies in the libraries that a base system lacks. They
# get new names, or else the Python process could hand them to other packages in place of theirs.

cmake_policy(VERSION 3.25)
set(root "$ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}")

file(GLOB ours LIST_DIRECTORIES false "${root}/bin/*" "${root}/lib/*.so*")
foreach(file IN LISTS ours)
  if(NOT IS_SYMLINK "${file}")
    list(APPEND binaries "${file}")
  endif()
endforeach()

file(GET_RUNTIME_DEPENDENCIES
  MODULES ${binaries}
  RESOLVED_DEPENDENCIES_VAR dependencies
  CONFLICTING_DEPENDENCIES_PREFIX twice
  PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|dl|gcc_s|m|pthread|rt|stdc\\+\\+|z)\\.so")
# One library is often found by two paths.
foreach(name IN LISTS twice_FILENAMES)
  list(GET twice_${name} 0 path)
  list(APPEND dependencies "${path}")
endforeach()

# Debian keeps a library's licence with the package that owns it.
function(copy_licence library)
  cmake_path(GET library FILENAME name)
  execute_process(COMMAND dpkg-query --search "*/${name}" OUTPUT_VARIABLE owner ERROR_QUIET)
  string(REGEX MATCH "^[^:,]+" package "${owner}")
  if(EXISTS "/usr/share/doc/${package}/copyright")
    file(MAKE_DIRECTORY "${root}/licenses")
    file(COPY_FILE "/usr/share/doc/${package}/copyright" "${root}/licenses/${package}")
  else()
    message(WARNING "The wheel holds ${name} without its licence; add that before you publish it.")
  endif()
endfunction()

function(patch)
  execute_process(COMMAND "${PATCHELF}" ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

foreach(dependency IN LISTS dependencies)
  cmake_path(GET dependency FILENAME name)
  string(REPLACE ".so" "-tcc.so" private "${name}")
  file(REAL_PATH "${dependency}" source)
  message(STATUS "Bundling: ${source}")
  file(COPY_FILE "${source}" "${root}/lib/${private}")
  file(CHMOD "${root}/lib/${private}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  patch(--set-soname "${private}" "${root}/lib/${private}")
  copy_licence("${source}")
  list(APPEND renames --replace-needed "${name}" "${private}")
  list(APPEND binaries "${root}/lib/${private}")
endforeach()

foreach(binary IN LISTS binaries)
  patch(${renames} "${binary}")
  patch(--set-rpath "$ORIGIN/../lib" "${binary}")
endforeach()
