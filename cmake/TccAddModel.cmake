cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# The value of --target that suits the project's own compiler.
function(_tcc_own_platform result)
  if(CMAKE_SYSTEM_NAME STREQUAL "Windows")
    set(${result} x86_64-windows PARENT_SCOPE)
  elseif(CMAKE_SYSTEM_NAME MATCHES "^(Emscripten|WASI)$")
    set(${result} wasm32 PARENT_SCOPE)
  else()
    set(${result} "${CMAKE_SYSTEM_PROCESSOR}-linux-gnu" PARENT_SCOPE)
  endif()
endfunction()

# The endings of the files that tcc is to write, the output's first, and whether the project can
# link that output.
function(_tcc_endings platform shared endings linkable)
  _tcc_own_platform(own)
  set(${linkable} FALSE PARENT_SCOPE)
  string(REGEX REPLACE "^arm64" aarch64 platform "${platform}")
  if(platform MATCHES "^wasm")
    set(list .wasm .mjs .d.mts)
  elseif(platform MATCHES "windows|mingw")
    if(own MATCHES "windows")
      set(list .obj .h)
      set(${linkable} TRUE PARENT_SCOPE)
    elseif(shared)
      set(list .dll .lib .h)
    else()
      set(list .lib .h)
    endif()
  elseif(own MATCHES "linux" AND platform MATCHES "^${CMAKE_SYSTEM_PROCESSOR}")
    set(list .o .h)
    set(${linkable} TRUE PARENT_SCOPE)
  elseif(shared)
    set(list .so .h)
  else()
    set(list .a .h)
  endif()
  set(${endings} ${list} PARENT_SCOPE)
endfunction()

# Installs what a program needs when it runs, where an installed program finds it.
function(_tcc_install_model target shared weights)
  set(BINDIR bin)
  set(LIBDIR lib)
  foreach(folder BINDIR LIBDIR)
    if(CMAKE_INSTALL_${folder})
      set(${folder} "${CMAKE_INSTALL_${folder}}")
    endif()
  endforeach()
  set(place "${BINDIR}")
  if(shared AND NOT WIN32)
    set(place "${LIBDIR}")
    cmake_path(ABSOLUTE_PATH BINDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
    cmake_path(ABSOLUTE_PATH LIBDIR BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}")
    file(RELATIVE_PATH way "${BINDIR}" "${LIBDIR}")
    # Generators disagree on how to escape a dollar sign in an option.
    set(options "${CMAKE_CURRENT_BINARY_DIR}/${target}.tcc/rpath")
    file(GENERATE OUTPUT "${options}" CONTENT "\"-Wl,-rpath,$ORIGIN/${way}\"\n")
    target_link_options(${target} INTERFACE "$<BUILD_INTERFACE:@${options}>")
  endif()
  if(shared)
    # The header is for building, so it is left to an install(TARGETS) of the user's.
    install(PROGRAMS "$<TARGET_FILE:${target}>" DESTINATION "${place}")
  endif()
  install(FILES "${weights}" DESTINATION "${place}" OPTIONAL)
endfunction()

# Compiles a model into the library `target`, whose users get its header. See docs/embedding.md.
#
#   tcc_add_model(target MODEL [entry=]file... [STATIC | SHARED] [NAME name] [WEIGHTS file] [TRAIN]
#                 [KEEP_STATE] [STATE input=output...] [WEIGHT_TYPE type] [TUNING file]
#                 [TARGET triple] [SEPARATE_WEIGHTS] [NO_INSTALL]
#                 [INPUT_SHAPE shape...] [EXTENT range...] [CPU cpu...] [PRECISION type]
#                 [CALIBRATION input...] [OUTPUT_LAYER layer...] [OPTIONS option...] [DEPENDS file...])
function(tcc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;TRAIN;KEEP_STATE;SEPARATE_WEIGHTS;NO_INSTALL"
                        "NAME;WEIGHTS;PRECISION;WEIGHT_TYPE;TUNING;TARGET"
                        "MODEL;STATE;INPUT_SHAPE;EXTENT;CPU;CALIBRATION;OUTPUT_LAYER;OPTIONS;DEPENDS")
  set(call "tcc_add_model(${target})")
  if(DEFINED arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "${call}: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
  elseif(DEFINED arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "${call}: no value after ${arg_KEYWORDS_MISSING_VALUES}")
  elseif(NOT DEFINED arg_MODEL)
    message(FATAL_ERROR "${call}: MODEL is missing")
  elseif(arg_STATIC AND arg_SHARED)
    message(FATAL_ERROR "${call}: choose either STATIC or SHARED")
  endif()

  if(TCC_EXECUTABLE)
    set(compiler "${TCC_EXECUTABLE}")
  elseif(TARGET tcc::compiler)
    set(compiler "$<TARGET_FILE:tcc::compiler>")
  else()
    message(FATAL_ERROR "${call}: this installation of tcc has no compiler; "
                        "set TCC_EXECUTABLE to a tcc command that runs on this machine")
  endif()

  if(NOT DEFINED arg_NAME)
    string(MAKE_C_IDENTIFIER "${target}" arg_NAME)
  endif()
  set(options "--name=${arg_NAME}")
  set(inputs "")
  set(files "")
  foreach(model IN LISTS arg_MODEL)
    if(NOT EXISTS "${CMAKE_CURRENT_SOURCE_DIR}/${model}" AND model MATCHES "^[^/=]*=(.*)")
      set(model "${CMAKE_MATCH_1}")
    endif()
    list(APPEND files "${model}")
  endforeach()
  # Paths are relative to the current source folder, where the compiler runs.
  foreach(path IN LISTS files arg_WEIGHTS arg_CALIBRATION arg_TUNING arg_DEPENDS)
    cmake_path(ABSOLUTE_PATH path)
    if(IS_DIRECTORY "${path}")
      file(GLOB_RECURSE path CONFIGURE_DEPENDS "${path}/*")
    elseif(EXISTS "${path}.data") # where PyTorch puts the weights of an ONNX file
      list(APPEND inputs "${path}.data")
    endif()
    list(APPEND inputs ${path})
  endforeach()

  list(JOIN arg_CPU "," arg_CPU)
  foreach(keyword WEIGHTS INPUT_SHAPE EXTENT CPU PRECISION CALIBRATION OUTPUT_LAYER STATE
                  WEIGHT_TYPE TUNING)
    string(TOLOWER "--${keyword}" option)
    string(REPLACE "_" "-" option "${option}")
    foreach(value IN LISTS arg_${keyword})
      list(APPEND options "${option}=${value}")
    endforeach()
  endforeach()
  if(arg_TRAIN)
    list(APPEND options --train)
  endif()
  if(arg_KEEP_STATE)
    list(APPEND options --keep-state)
  endif()
  if(arg_SEPARATE_WEIGHTS)
    list(APPEND options --separate-weights)
  endif()
  _tcc_own_platform(platform)
  if(DEFINED arg_TARGET)
    set(platform "${arg_TARGET}")
  endif()
  if((DEFINED arg_TARGET OR CMAKE_CROSSCOMPILING) AND NOT arg_OPTIONS MATCHES "--target")
    list(APPEND options "--target=${platform}")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tcc")
  set(weights "${folder}/${arg_NAME}.tccweights")
  _tcc_endings("${platform}" ${arg_SHARED} outputs linkable)
  list(TRANSFORM outputs PREPEND "${folder}/${arg_NAME}")
  list(GET outputs 0 output)
  if("${options};${arg_OPTIONS}" MATCHES "--separate-weights")
    list(APPEND outputs "${weights}")
  endif()
  # Makefiles do not notice a changed command, but they do notice this file.
  file(GENERATE OUTPUT "${folder}/options" CONTENT "${arg_MODEL};${options};${arg_OPTIONS}\n")
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${compiler}" compile ${arg_MODEL} -o "${output}" ${options} ${arg_OPTIONS}
    DEPENDS "${compiler}" "${folder}/options" ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${arg_MODEL}"
    VERBATIM)

  if(NOT linkable)
    add_custom_target(${target} ALL DEPENDS ${outputs})
    set_target_properties(${target} PROPERTIES TCC_FILES "${outputs}")
    return()
  elseif(arg_SHARED)
    add_library(${target} SHARED ${outputs})
  else()
    add_library(${target} STATIC ${outputs})
  endif()
  target_include_directories(${target} INTERFACE "$<BUILD_INTERFACE:${folder}>")
  set(language CXX)
  if(CMAKE_C_COMPILER_LOADED)
    set(language C)
  endif()
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE ${language}
                                             PUBLIC_HEADER "${folder}/${arg_NAME}.h"
                                             TCC_FILES "${outputs}"
                                             WINDOWS_EXPORT_ALL_SYMBOLS ON)
  if(arg_SHARED AND weights IN_LIST outputs)
    add_custom_command(TARGET ${target} POST_BUILD
                       COMMAND "${CMAKE_COMMAND}" -E copy "${weights}" "$<TARGET_FILE_DIR:${target}>")
  endif()
  if(NOT arg_NO_INSTALL)
    _tcc_install_model(${target} ${arg_SHARED} "${weights}")
  endif()
endfunction()

cmake_policy(POP)
