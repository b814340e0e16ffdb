# Tests build these programs in ways of their own. As a target, they get warnings and clang-tidy.
set(demo "${PROJECT_SOURCE_DIR}/examples/demo/fashion.pt2")
tcc_add_model(fashion MODEL "${demo}")
tcc_add_model(first MODEL "${demo}")
tcc_add_model(second MODEL "${demo}" INPUT_SHAPE Nx1x28x28)
tcc_add_model(sides MODEL "${demo}" INPUT_SHAPE 1x1xHxW OUTPUT_LAYER stage1.0)

file(GLOB_RECURSE programs "${PROJECT_SOURCE_DIR}/examples/*.c" ../e2e/data/programs/*.c ../fuzz/*.cpp
     ../releases/*.c "${PROJECT_SOURCE_DIR}/python-scripts/benchmark/programs/*.c")
add_library(tcc_linted_programs OBJECT ${programs})
target_include_directories(tcc_linted_programs SYSTEM PRIVATE ../releases/1/stored)
target_link_libraries(tcc_linted_programs PRIVATE fashion first second sides tcc_import)

# The same for the core's sources for other systems, which otherwise become only bitcode.
foreach(system windows wasm)
  get_property(flags GLOBAL PROPERTY tcc_${system}_flags)
  if(flags AND CMAKE_C_COMPILER_ID STREQUAL "Clang")
    file(GLOB sources "${PROJECT_SOURCE_DIR}/runtime/core/${system}/*.c" ../e2e/data/${system}/*.c)
    add_library(tcc_linted_${system} OBJECT ${sources})
    target_compile_options(tcc_linted_${system} PRIVATE ${flags})
    target_link_libraries(tcc_linted_${system} PRIVATE first)
    set_target_properties(tcc_linted_${system} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
    add_dependencies(tcc_linted_programs tcc_linted_${system})
  endif()
endforeach()
