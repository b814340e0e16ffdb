add_executable(tcc-op-reference Main.cpp)
target_link_libraries(tcc-op-reference PRIVATE tcc_import)

# The ops of the other families exist only between passes.
file(GLOB families "${PROJECT_SOURCE_DIR}/dialect/*Ops.td")
list(FILTER families EXCLUDE REGEX "(Kernel|Plan|Region)Ops")
list(TRANSFORM MLIR_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
foreach(family IN LISTS families)
  get_filename_component(name "${family}" NAME_WE)
  add_custom_command(
    OUTPUT ${name}.md
    COMMAND "${TCC_MLIR_TBLGEN}" -gen-op-doc ${includes} -I "${PROJECT_SOURCE_DIR}" "${family}"
            -o ${name}.md
    DEPENDS "${family}")
  list(APPEND pages ${name}.md)
endforeach()

set(generated "${PROJECT_BINARY_DIR}/ops.md")
add_custom_command(
  OUTPUT "${generated}"
  COMMAND tcc-op-reference ${pages} > "${generated}"
  DEPENDS tcc-op-reference ${pages})
add_custom_target(op-reference ALL DEPENDS "${generated}")
add_custom_target(update-op-reference
  COMMAND "${CMAKE_COMMAND}" -E copy "${generated}" "${PROJECT_SOURCE_DIR}/docs/ops.md")
add_dependencies(update-op-reference op-reference)
