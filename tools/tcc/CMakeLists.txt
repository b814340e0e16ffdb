add_executable(tcc Bench.cpp BenchReport.cpp ClassNames.cpp Command.cpp Compile.cpp Convert.cpp
                   ImageOptions.cpp InputTensors.cpp Inspect.cpp Main.cpp ModelOptions.cpp Peak.cpp
                   Predict.cpp Run.cpp Samples.cpp TensorListing.cpp Terminal.cpp)
target_link_libraries(tcc PRIVATE tcc_driver tcc_backend tcc_image tcc_io tcc_model)
set_property(SOURCE Main.cpp PROPERTY COMPILE_DEFINITIONS TCC_VERSION="${PROJECT_VERSION}")
