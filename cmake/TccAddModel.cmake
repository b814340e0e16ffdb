cmake_policy(PUSH)
cmake_policy(VERSION 3.20...3.25)

# Compiles a model into the library `target`, whose users get its header. See docs/embedding.md.
#
#   tcc_add_model(target MODEL [entry=]file... [STATIC | SHARED] [NAME name] [WEIGHTS file] [TRAIN]
#                 [KEEP_STATE] [STATE input=output...] [WEIGHT_TYPE type] [TUNING file]
#                 [INPUT_SHAPE shape...] [EXTENT range...] [CPU cpu...] [PRECISION type]
#                 [CALIBRATION input...] [OUTPUT_LAYER layer...] [OPTIONS option...] [DEPENDS file...])
function(tcc_add_model target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "STATIC;SHARED;TRAIN;KEEP_STATE"
                        "NAME;WEIGHTS;PRECISION;WEIGHT_TYPE;TUNING"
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
  if(CMAKE_CROSSCOMPILING AND NOT arg_OPTIONS MATCHES "--target")
    list(APPEND options "--target=${CMAKE_SYSTEM_PROCESSOR}-linux-gnu")
  endif()

  set(folder "${CMAKE_CURRENT_BINARY_DIR}/${target}.tcc")
  set(outputs "${folder}/${arg_NAME}.o" "${folder}/${arg_NAME}.h")
  # Makefiles do not notice a changed command, but they do notice this file.
  file(GENERATE OUTPUT "${folder}/options" CONTENT "${arg_MODEL};${options};${arg_OPTIONS}\n")
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${compiler}" compile ${arg_MODEL} -o "${folder}/${arg_NAME}.o" ${options}
            ${arg_OPTIONS}
    DEPENDS "${compiler}" "${folder}/options" ${inputs}
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
    COMMENT "Compiling the model ${arg_MODEL}"
    VERBATIM)

  if(arg_SHARED)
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
                                             PUBLIC_HEADER "${folder}/${arg_NAME}.h")
endfunction()

cmake_policy(POP)
