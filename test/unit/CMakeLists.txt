find_package(GTest REQUIRED)

# A GoogleTest program that CTest runs: tcc_unit_test(NAME SOURCES file... LIBRARIES target...)
function(tcc_unit_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test "" "" "SOURCES;LIBRARIES")
  add_executable(${name} ${test_SOURCES})
  target_link_libraries(${name} PRIVATE ${test_LIBRARIES} GTest::gmock_main)
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/test")
  add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
endfunction()

tcc_unit_test(core_test SOURCES core/CpuTest.cpp core/InstanceTest.cpp core/PoolTest.cpp
              LIBRARIES tcc_core tcc_support)

if(TCC_BUILD_COMPILER)
  tcc_unit_test(backend_test SOURCES backend/BackendTest.cpp LIBRARIES tcc_backend tcc_model)
endif()
