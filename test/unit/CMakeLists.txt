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
                                core/ChecksumTest.cpp core/ExtentsTest.cpp core/StateTest.cpp
                                core/TrainingTest.cpp
              LIBRARIES tcc_core tcc_support)

# The public headers, with the library that users link.
tcc_unit_test(api_test SOURCES io/CheckpointTest.cpp storage/StorageTest.cpp storage/TensorTest.cpp
                               storage/Headers.c LIBRARIES tcc_runtime tcc_support)
set_source_files_properties(storage/Headers.c PROPERTIES COMPILE_OPTIONS "-std=c99;-pedantic")
tcc_unit_test(io_test SOURCES io/PickleTest.cpp io/WeightMatchingTest.cpp support/SupportTest.cpp
              LIBRARIES tcc_io)
tcc_unit_test(module_test SOURCES module/LossTest.cpp module/ModuleTest.cpp module/OptimizerTest.cpp
                                  module/ToyModel.cpp training/FitTest.cpp
              LIBRARIES tcc_runtime tcc_support)
tcc_unit_test(generate_test SOURCES generate/SamplerTest.cpp LIBRARIES tcc_generate)
tcc_unit_test(image_test SOURCES image/AugmentationTest.cpp LIBRARIES tcc_image)
tcc_unit_test(timing_test SOURCES timing/SimulationTest.cpp LIBRARIES tcc_timing)
# Optimizing these takes far longer than running them.
target_compile_options(api_test PRIVATE -O0)
target_compile_options(io_test PRIVATE -O0)
target_compile_options(module_test PRIVATE -O0)

if(TCC_BUILD_COMPILER)
  tcc_unit_test(extents_test SOURCES extents/ExtentTest.cpp LIBRARIES tcc_extents)
  tcc_unit_test(backend_test SOURCES backend/BackendTest.cpp backend/OpenExtentsTest.cpp
                LIBRARIES tcc_backend tcc_model)
endif()
