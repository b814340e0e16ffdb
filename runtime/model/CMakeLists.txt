add_library(tcc_model STATIC Model.cpp ModelApi.cpp ModelCalls.cpp ModelNote.cpp)
target_link_libraries(tcc_model PUBLIC tcc_storage PRIVATE ${CMAKE_DL_LIBS})

# What users link: the whole C API of runtime/include in one shared library.
add_library(
  tcc_runtime SHARED $<TARGET_OBJECTS:tcc_model> $<TARGET_OBJECTS:tcc_module> $<TARGET_OBJECTS:tcc_io>
                     $<TARGET_OBJECTS:tcc_storage> $<TARGET_OBJECTS:tcc_support>)
target_link_libraries(tcc_runtime PRIVATE tcc_module)
target_include_directories(tcc_runtime INTERFACE "${PROJECT_SOURCE_DIR}/runtime/include")
target_link_options(tcc_runtime PRIVATE
                    "LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map")
set_target_properties(tcc_runtime PROPERTIES VERSION "${PROJECT_VERSION}" SOVERSION 0
                                             LINKER_LANGUAGE CXX)
